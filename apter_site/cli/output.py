"""Where a command's results, progress and exit code go."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

from apter.errors import InvalidInputError

INCOMPLETE_EXIT_CODE = 3
MAX_LISTED_REASONS = 5


@contextmanager
def open_text_output(output_path: Path | None, input_path: Path | None = None) -> Iterator[TextIO]:
    """Open `open_binary_output` as UTF-8 text."""
    with open_binary_output(output_path, input_path) as stream, TextIOWrapper(stream, encoding="utf-8") as text_stream:
        yield text_stream


@contextmanager
def open_binary_output(output_path: Path | None, input_path: Path | None = None) -> Iterator[BinaryIO]:
    """Open `output_path`, or standard output if it is None. It must not be the same file as `input_path`.

    An existing file is replaced only when the block ends without an error.
    """
    if output_path is None:
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            yield stream
        return
    if input_path and input_path.exists() and output_path.exists() and output_path.samefile(input_path):
        raise InvalidInputError(f"The output would overwrite the input file {input_path}. Choose another name.")
    if output_path.is_dir() or not output_path.parent.is_dir():
        raise InvalidInputError(f"Cannot write {output_path}: name a file in a directory that exists.")
    if output_path.exists() and not output_path.is_file():
        # A pipe or a device cannot be replaced.
        with output_path.open("wb") as stream:
            yield stream
        return
    temporary_path = output_path.with_name(f".{output_path.name}.part")
    try:
        with temporary_path.open("wb") as stream:
            yield stream
        temporary_path.replace(output_path)
    finally:
        temporary_path.unlink(missing_ok=True)


def print_status(message: str) -> None:
    print(message, file=sys.stderr)


def print_progress(completed_count: int, total_count: int, unit: str) -> None:
    """Update one line on a terminal. Elsewhere, print a line for each tenth of `total_count`."""
    message = f"{completed_count:,} of {total_count:,} {unit}"
    is_complete = completed_count == total_count
    if sys.stderr.isatty():
        print(f"\r{message}", end="\n" if is_complete else "", file=sys.stderr)
    elif is_complete or completed_count % max(1, total_count // 10) == 0:
        print_status(message)


def exit_if_incomplete(state_label: str, failure_reasons: Iterable[str]) -> None:
    """Print the most common of `failure_reasons` and exit with code 3, unless there are none."""
    reason_counts = Counter(failure_reasons)
    for reason, count in reason_counts.most_common(MAX_LISTED_REASONS):
        print_status(f"{count:,} {state_label}: {reason}")
    if reason_counts:
        sys.exit(INCOMPLETE_EXIT_CODE)
