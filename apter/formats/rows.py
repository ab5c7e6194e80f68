"""The row record that every file reader yields, and what the readers share."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from apter.text import replace_nul_escapes

MAX_UNPACKED_BYTES = 2 * 1024**3
MISSING_EXTRA_MESSAGE = 'This needs the `files` extra. Install APTER with it: pip install ".[files]" in a checkout.'

Values = dict[str, Any]
"""JSON-compatible values by column heading or field name."""
NoteCallback = Callable[[str], object]
"""Receives a warning about a part of a file that is ignored."""


class Row(NamedTuple):
    """One row of a file. A row that cannot be parsed has an `error_message` and no `values`."""

    location: str
    """Such as "Line 3" or "Sheet Labels, row 7"."""
    values: Values
    error_message: str = ""


def convert_to_json_values(row: dict[str, Any]) -> Values:
    """Convert the dates, bytes and other non-JSON values in `row` to text, and replace NUL characters."""
    json_text = to_json(row, fallback=str, bytes_mode="base64").decode()
    return from_json(replace_nul_escapes(json_text))
