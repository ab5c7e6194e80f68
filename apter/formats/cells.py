"""Parsing the cells of a table: verdicts, numbers and embedded JSON."""

import re
from typing import Any

from pydantic_core import from_json

from apter.errors import InvalidInputError
from apter.formats.rows import Values
from apter.spreadsheets import normalize_number
from apter.text import replace_nul_escapes

MET_WORDS = {"met", "yes", "y", "true", "t", "1", "1.0", "pass", "passed", "correct", "entailment", "✓", "✔"}
UNMET_WORDS = {
    "unmet",
    "not met",
    "no",
    "n",
    "false",
    "f",
    "0",
    "0.0",
    "fail",
    "failed",
    "incorrect",
    "wrong",
    "neutral",
    "contradiction",
    "✗",
    "✘",
}
UNSCORED_WORD = "unscored"

_JSON_START_PATTERN = re.compile(r'\s*(\[\s*[{"]|\{)')
_FORMULA_ERROR_PATTERN = re.compile(r"#(REF!|N/A|DIV/0!|VALUE!|NAME\?|NUM!)")


def is_blank(value: object) -> bool:
    """Return whether `value` is None, NaN or only whitespace."""
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def is_formula_error(value: object) -> bool:
    """Return whether `value` is a spreadsheet's error code, such as `#REF!`."""
    return isinstance(value, str) and _FORMULA_ERROR_PATTERN.fullmatch(value) is not None


def decode_json_cell(value: Any, expected_type: type) -> Any:
    """Return the parsed `value` if it is the JSON text of an `expected_type`, and otherwise `value` unchanged."""
    if not isinstance(value, str) or not _JSON_START_PATTERN.match(value):
        return value
    try:
        parsed_value = from_json(replace_nul_escapes(value))
    except ValueError:
        return value
    return parsed_value if isinstance(parsed_value, expected_type) else value


def parse_verdict_cell(row: Values, heading: str) -> bool | None:
    """Parse the cell under `heading` as met or unmet. Return None if it is absent or says that it is unscored."""
    if heading not in row:
        return None
    word = str(row[heading]).strip().casefold()
    if word == UNSCORED_WORD:
        return None
    if word not in MET_WORDS and word not in UNMET_WORDS:
        raise InvalidInputError(f"{heading}: “{word[:40]}” is not a verdict. Write met or unmet, yes or no, or 1 or 0")
    return word in MET_WORDS


def parse_number_cell(row: Values, heading: str) -> Any:
    """Parse the text under `heading` as a number or a percentage. A value that is not text is returned unchanged."""
    value = row.get(heading)
    if not isinstance(value, str):
        return value
    try:
        number = float(normalize_number(value.removesuffix("%"), heading))
    except ValueError:
        raise InvalidInputError(f"{heading}: “{value[:40]}” is not a number") from None
    return number / 100 if value.endswith("%") else number
