"""Error taxonomies: mining one, classifying traces with it, and training on its reward."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.parts import run_parts
from benchmarks.result import Result
from benchmarks.taxonomy.classification import measure_classification
from benchmarks.taxonomy.mining import measure_mining
from benchmarks.taxonomy.training import measure_training


def run_benchmark(options: Namespace) -> Iterator[Result]:
    if options.data:
        parts = {"mine": measure_mining, "classify": measure_classification, "train": measure_training}
        yield from run_parts(parts, options)
