"""Judge calibration: prioritized review, corrected rates, fitted judges, and the review page's latency."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.calibration.fitting import measure_fitting
from benchmarks.calibration.intervals import measure_intervals
from benchmarks.calibration.prioritization import measure_prioritization
from benchmarks.calibration.review_latency import measure_review_latency
from benchmarks.parts import run_parts
from benchmarks.result import Result


def run_benchmark(options: Namespace) -> Iterator[Result]:
    parts = {
        "hunt": measure_prioritization,
        "intervals": measure_intervals,
        "alignment": measure_fitting,
        "desk": measure_review_latency,
    }
    return run_parts(parts, options)
