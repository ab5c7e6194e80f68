"""Rubric generation: connection utilization, page latency, and coverage of physicians' statements."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.parts import run_parts
from benchmarks.result import Result
from benchmarks.rubrics.coverage import measure_coverage
from benchmarks.rubrics.page_latency import measure_page_latency
from benchmarks.rubrics.utilization import measure_utilization


def run_benchmark(options: Namespace) -> Iterator[Result]:
    parts = {"busy": measure_utilization, "screens": measure_page_latency, "coverage": measure_coverage}
    return run_parts(parts, options)
