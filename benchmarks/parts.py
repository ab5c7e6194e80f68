"""Selects the parts of a benchmark with `--only`."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping

from benchmarks.result import Result

Part = Callable[[Namespace], Iterator[Result]]


def run_parts(parts_by_name: Mapping[str, Part], options: Namespace) -> Iterator[Result]:
    """Run every part in order, or only the one that `options.only` names."""
    for name, measure_part in parts_by_name.items():
        if options.only in (None, name):
            yield from measure_part(options)
