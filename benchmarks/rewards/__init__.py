"""Rewards: the accuracy of the final-answer rule."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.parts import run_parts
from benchmarks.result import Result
from benchmarks.rewards.answers import measure_answers


def run_benchmark(options: Namespace) -> Iterator[Result]:
    return run_parts({"answers": measure_answers}, options)
