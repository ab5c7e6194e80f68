"""Reading the rows of a JSON Lines file or a JSON document."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from pydantic_core import from_json

from apter.errors import InvalidInputError
from apter.formats.columns import guess_columns
from apter.formats.rows import Row, Values
from apter.spreadsheets import open_as_text
from apter.text import replace_nul_escapes

MAX_LINE_LENGTH = 20_000_000
MAX_DOCUMENT_LENGTH = 100_000_000

JSON_LOCATION_PREFIXES = ("Line", "Entry")
"""The location of every row that this module yields starts with one of these."""


class _Line(NamedTuple):
    number: int
    text: str


def read_json_rows(file: IO[bytes], suffix: str) -> Iterator[Row]:
    """Yield the rows of `file`: JSON Lines, a list of rows, an object that wraps such a list, or a single row."""
    with open_as_text(file) as text_file:
        lines = _iter_non_blank_lines(text_file)
        first_lines = list(islice(lines, 2))
        if _is_json_lines(first_lines, suffix):
            yield from map(_parse_line, chain(first_lines, lines))
            return
        text_file.seek(0)
        document_text = text_file.read(MAX_DOCUMENT_LENGTH + 1)
    if len(document_text) > MAX_DOCUMENT_LENGTH:
        raise InvalidInputError(
            f"A JSON document has at most {MAX_DOCUMENT_LENGTH:,} characters. Save it as JSON Lines."
        )
    if first_lines:
        yield from _parse_document(document_text, first_lines[0].number)


def _iter_non_blank_lines(text_file: IO[str]) -> Iterator[_Line]:
    """Yield the non-blank lines of `text_file`, reading at most one character over `MAX_LINE_LENGTH` of each."""
    line_number = 0
    while text := text_file.readline(MAX_LINE_LENGTH + 1):
        line_number += 1
        if text.strip():
            yield _Line(line_number, text)


def _is_json_lines(first_lines: list[_Line], suffix: str) -> bool:
    """Return whether there are two `first_lines` and the first is a JSON object. In a .jsonl file, either can be."""
    if len(first_lines) < 2:
        return False
    candidate_lines = first_lines if suffix == ".jsonl" else first_lines[:1]
    return any(not _parse_line(line).error_message for line in candidate_lines)


def _parse_line(line: _Line) -> Row:
    location = f"Line {line.number}"
    if len(line.text) > MAX_LINE_LENGTH:
        raise InvalidInputError(f"{location} is longer than the limit of {MAX_LINE_LENGTH:,} characters.")
    try:
        value = from_json(replace_nul_escapes(line.text))
    except ValueError as error:
        # The parser sees one line, so its own line number would be misleading.
        cause = str(error).replace("line 1 column", "column")
        return Row(location, {}, f"Invalid JSON: {cause}")
    return _build_row(location, value)


def _parse_document(text: str, first_line_number: int) -> Iterator[Row]:
    try:
        document = from_json(replace_nul_escapes(text))
    except ValueError as error:
        raise InvalidInputError(f"The file is not valid JSON: {error}") from None
    if isinstance(document, dict):
        entries = _find_wrapped_rows(document)
        if entries is None:
            yield Row(f"Line {first_line_number}", document)
            return
    else:
        entries = document if isinstance(document, list) else [document]
    for entry_number, entry in enumerate(entries, start=1):
        yield _build_row(f"Entry {entry_number}", entry)


def _find_wrapped_rows(document: Values) -> list[Any] | None:
    """Return the only list of objects in `document`, as in `{"data": [...]}`, unless `document` is a row itself."""
    if guess_columns(list(document)).prompt:
        return None
    object_lists = [
        value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    return object_lists[0] if len(object_lists) == 1 else None


def _build_row(location: str, value: object) -> Row:
    if isinstance(value, dict):
        return Row(location, value)
    return Row(location, {}, "It is not a JSON object.")
