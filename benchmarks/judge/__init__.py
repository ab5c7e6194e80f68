"""The judge's speed and agreement against other graders, and the overhead of a judging job."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.judge.local import measure_full_kqa, measure_kqa_subset, measure_long_traces
from benchmarks.judge.overhead import measure_overhead
from benchmarks.judge.server import measure_on_server
from benchmarks.parts import run_parts
from benchmarks.result import Result


def run_benchmark(options: Namespace) -> Iterator[Result]:
    yield from run_parts({"overhead": measure_overhead}, options)
    if options.data:
        parts = {
            "agreement": measure_full_kqa,
            "kqa": measure_kqa_subset,
            "maths": measure_long_traces,
            "server": measure_on_server,
        }
        yield from run_parts(parts, options)
