"""The site against Label Studio, at ten times the size, and under load. It needs PostgreSQL in DATABASE_URL."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.parts import run_parts
from benchmarks.result import Result
from benchmarks.site.load import measure_load
from benchmarks.site.peer import measure_against_peer
from benchmarks.site.scale import measure_scaling


def run_benchmark(options: Namespace) -> Iterator[Result]:
    if options.data:
        yield from run_parts({"peer": measure_against_peer, "scale": measure_scaling, "crowd": measure_load}, options)
