"""Training: the comparison of methods, the overhead of a step, and the dashboards' latency."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.parts import run_parts
from benchmarks.result import Result
from benchmarks.training.methods import measure_methods
from benchmarks.training.overhead import measure_overhead
from benchmarks.training.page_latency import measure_page_latency


def run_benchmark(options: Namespace) -> Iterator[Result]:
    return run_parts({"arms": measure_methods, "overhead": measure_overhead, "screens": measure_page_latency}, options)
