"""The local judge and the trainer on random weights of real models' shapes. Without a GPU, the shapes are small."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.gpu.judge import measure_judge
from benchmarks.gpu.random_models import SHAPES
from benchmarks.gpu.training import measure_training_step
from benchmarks.result import Result


def run_benchmark(options: Namespace) -> Iterator[Result]:
    """Run every part on every shape, or only the one that `--only PART:SHAPE` names."""
    for part_name, measure_part in {"judge": measure_judge, "training": measure_training_step}.items():
        for shape_name in SHAPES:
            if options.only in (None, part_name, f"{part_name}:{shape_name}"):
                yield from measure_part(shape_name, options)
