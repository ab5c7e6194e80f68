"""Reads a command's case file, and writes it back with what a model has added."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from apter.casefile import read_cases, serialize_case
from apter.cases import Case
from apter_site.cli.output import open_text_output, print_progress, print_status


def load_cases(path: Path) -> list[Case]:
    with path.open("rb") as file:
        return list(read_cases(file))


def update_and_write_cases(
    options: Namespace, cases: list[Case], updates: Iterable[object], *, total_count: int, unit: str, resume_hint: str
) -> None:
    """Consume `updates`, which changes `cases` in place, and write `cases` to the command's output.

    If `updates` fails after some progress, the finished work is still written, and `resume_hint` is printed.
    """
    interruption = None
    completed_count = 0
    with open_text_output(options.output, options.file) as output:
        try:
            for completed_count, _ in enumerate(updates, start=1):
                print_progress(completed_count, total_count, unit)
        except (Exception, KeyboardInterrupt) as error:
            if not completed_count:
                raise
            interruption = error
        output.writelines(map(serialize_case, cases))
    if interruption:
        print_status(f"Stopped after {completed_count:,} {unit}. {resume_hint}")
        raise interruption
