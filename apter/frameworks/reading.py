"""Reading a framework from an .xlsx, CSV or JSON file, or from a bundled template."""

import io
import json
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import islice
from pathlib import Path, PurePath

from pydantic import ValidationError

from apter.errors import InvalidInputError, describe_validation_error
from apter.frameworks.criterion import FIELD_LABELS, MAX_CRITERIA, Criterion, generate_unused_ids
from apter.frameworks.tables import find_header, get_field_name, iter_criterion_rows
from apter.spreadsheets import NOT_UTF8_MESSAGE, Table, normalize_number, read_csv_rows, read_visible_sheets
from apter.text import replace_nul_characters

TEMPLATE_NAMES = ("mathematics", "medicine")
MAX_FRAMEWORK_BYTES = 20 * 1024**2
MAX_UNPACKED_BYTES = 100 * 1024**2
MAX_ROWS = 50_000


@dataclass
class FrameworkFile:
    """The content of a framework file."""

    criteria: list[Criterion] = field(default_factory=list)
    """The `model_fields_set` of each criterion is the fields that the file has a column for."""
    notes: list[str] = field(default_factory=list)
    """Warnings about the parts of the file that were ignored."""
    _first_occurrences: dict[object, tuple[str, Criterion]] = field(default_factory=dict)
    """The first (location, criterion) for each ID, and for each (path, name)."""

    def add_criterion(self, location: str, values: dict[str, str]) -> None:
        """Add the criterion with the field `values`, read at `location`, unless it exactly repeats an earlier one."""
        criterion = _parse_criterion(location, values)
        if criterion.id:
            self._register_key(criterion.id, f"the ID {criterion.id}", location, criterion)
        name_key = (criterion.path, criterion.name.casefold())
        is_new = self._register_key(name_key, f"the name {criterion.name} in one group", location, criterion)
        if is_new:
            self.criteria.append(criterion)
        if len(self.criteria) > MAX_CRITERIA:
            raise InvalidInputError(f"A framework holds at most {MAX_CRITERIA:,} criteria.")

    def _register_key(self, key: object, key_description: str, location: str, criterion: Criterion) -> bool:
        """Return whether `criterion` is the first with `key`. Raise if a different criterion has that key."""
        first_location, first_criterion = self._first_occurrences.setdefault(key, (location, criterion))
        if first_criterion != criterion:
            raise InvalidInputError(f"{first_location} and {location.lower()} differ but share {key_description}.")
        return first_criterion is criterion


def read_framework(content: bytes, name: str) -> FrameworkFile:
    """Parse `content` in the format given by the suffix of the file `name`, or raise `InvalidInputError`."""
    if len(content) > MAX_FRAMEWORK_BYTES:
        raise InvalidInputError(f"A framework file is at most {MAX_FRAMEWORK_BYTES // 1024**2} MB.")
    readers = {".xlsx": _read_workbook, ".json": _read_json, ".csv": _read_csv, ".tsv": _read_csv, ".txt": _read_csv}
    reader = readers.get(PurePath(name).suffix.lower())
    if not reader:
        raise InvalidInputError(f"{PurePath(name).name} is not an .xlsx, .csv or .json file. Save it as one of those.")
    try:
        framework = reader(content)
    except UnicodeDecodeError:
        raise InvalidInputError(NOT_UTF8_MESSAGE) from None
    if not framework.criteria:
        raise InvalidInputError('The file has no criteria. It needs a column headed "Criterion", with rows below it.')
    return framework


def load_framework(source: str, warn: Callable[[str], object] = warnings.warn) -> list[Criterion]:
    """Load the criteria of `source`, a template's name or a file's path, and number those that have no ID.

    `warn` is called with each note on a part of the file that was ignored.
    """
    if source.lower() in TEMPLATE_NAMES:
        template_file = files("apter") / "starters" / f"{source.lower()}.csv"
        return read_framework(template_file.read_bytes(), template_file.name).criteria
    path = Path(source)
    if not path.is_file():
        raise InvalidInputError(f"{source} is neither a file nor a template ({', '.join(TEMPLATE_NAMES)}).")
    with path.open("rb") as file:
        framework = read_framework(file.read(MAX_FRAMEWORK_BYTES + 1), source)
    for note in framework.notes:
        warn(note)
    unused_ids = generate_unused_ids({criterion.id for criterion in framework.criteria})
    return [
        criterion if criterion.id else criterion.model_copy(update={"id": next(unused_ids)})
        for criterion in framework.criteria
    ]


def _parse_criterion(location: str, values: dict[str, str]) -> Criterion:
    """Validate the field `values` as a criterion. A blank weight is 1, and `location` prefixes an error."""
    if "weight" in values:
        weight = normalize_number(values["weight"], f"{location}, Weight")
        values = values | {"weight": weight or "1"}
    try:
        return Criterion.model_validate(values)
    except ValidationError as error:
        field_name, _, cause = describe_validation_error(error).partition(": ")
        raise InvalidInputError(f"{location}, {FIELD_LABELS.get(field_name, field_name)}: {cause}.") from None


def _read_json(content: bytes) -> FrameworkFile:
    """Read a JSON list of criteria, which may be wrapped in an object under the key "criteria"."""
    try:
        document = json.loads(content)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InvalidInputError(f"The file is not valid JSON: {error}") from None
    entries = document.get("criteria") if isinstance(document, dict) else document
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InvalidInputError("A JSON framework is a list of objects, one for each criterion.")

    framework = FrameworkFile()
    unknown_keys = set()
    for entry_number, entry in enumerate(entries, start=1):
        values = {}
        for key, value in entry.items():
            field_name = get_field_name(key)
            if field_name:
                values[field_name] = _normalize_cell(value)
            else:
                unknown_keys.add(key)
        if not values.get("domain"):
            values.pop("domain", None)
        framework.add_criterion(f"Entry {entry_number}", values)
    if unknown_keys:
        framework.notes.append(f"These keys are left out: {', '.join(sorted(unknown_keys))}.")
    return framework


def _read_csv(content: bytes) -> FrameworkFile:
    """Read a CSV file, using the delimiter that gives the header the most known columns."""
    rows = read_csv_rows(io.BytesIO(content), _count_known_columns, trim=True)
    framework = FrameworkFile()
    _add_table(framework, _build_table(rows), "Row")
    return framework


def _read_workbook(content: bytes) -> FrameworkFile:
    """Read each sheet that has a header. If there are several, a sheet's title is its default domain."""
    tables_by_title = {}
    for title, rows in read_visible_sheets(io.BytesIO(content), MAX_UNPACKED_BYTES):
        table = _build_table(rows)
        if any(table):
            tables_by_title[title] = table

    # Beside a sheet with more known columns, a sheet with only a Criterion column is assumed to be a legend.
    column_counts = {title: _count_known_columns(table) for title, table in tables_by_title.items()}
    min_column_count = 2 if any(column_count >= 2 for column_count in column_counts.values()) else 1
    framework = FrameworkFile()
    criteria_titles = []
    for title, column_count in column_counts.items():
        if column_count >= min_column_count:
            criteria_titles.append(title)
        else:
            framework.notes.append(f"The sheet {title} has no header of criteria, and is left out.")

    for title in criteria_titles:
        if len(criteria_titles) > 1:
            _add_table(framework, tables_by_title[title], f"Sheet {title}, row", default_domain=title)
        else:
            _add_table(framework, tables_by_title[title], "Row")
    return framework


def _count_known_columns(table: Table) -> int:
    return len(find_header(table).field_by_column)


def _build_table(rows: Iterable[list[str]]) -> Table:
    """Normalize the cells of up to `MAX_ROWS` `rows`. A blank row becomes an empty list."""
    table = [list(map(_normalize_cell, row)) if any(row) else [] for row in islice(rows, MAX_ROWS + 1)]
    if len(table) > MAX_ROWS and table[-1]:
        raise InvalidInputError(f"A framework file has at most {MAX_ROWS:,} rows.")
    return table


def _add_table(framework: FrameworkFile, table: Table, location_prefix: str, default_domain: str = "") -> None:
    for location, values in iter_criterion_rows(table, location_prefix, framework.notes):
        # A blank domain is left unset, so that it gets the default of `Criterion`.
        domain = values.pop("domain", "") or default_domain
        if domain:
            values["domain"] = domain
        framework.add_criterion(location, values)


def _normalize_cell(cell: object) -> str:
    if cell is None:
        return ""
    return replace_nul_characters(str(cell)).replace("\r\n", "\n").strip()
