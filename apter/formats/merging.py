"""Merging the rows of one query into one case, wherever they are in a file."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from apter.cases import Case, Item, Record, Response, Verdict
from apter.errors import InvalidInputError
from apter.formats.rows import Values
from apter.text import normalize_text

NESTED_FIELDS = ("rubric", "responses", "verdicts")


class LocatedCase(NamedTuple):
    """A case, with the location of its first row in the file."""

    location: str
    case: Case


_RecordPath = tuple[tuple[str, tuple[str, ...]], ...]
"""The (list field, record key) of each step from a case down to a nested record. It is empty for the case itself."""


class _FlatRecord(NamedTuple):
    """A record without its nested records."""

    path: _RecordPath
    fields: Values
    """The declared fields that its row sets."""
    unknown_fields: Values


def group_by_query(partial_cases: Iterable[LocatedCase]) -> Iterator[list[LocatedCase]]:
    """Group `partial_cases` by ID, in order of each ID's first occurrence.

    They are buffered in a temporary SQLite file, so that memory use does not grow with their content.
    """
    query_index_by_id: dict[str, int] = {}

    def serialize_rows() -> Iterator[tuple[int, str, str]]:
        for location, case in partial_cases:
            query_index = query_index_by_id.setdefault(case.id, len(query_index_by_id))
            yield query_index, location, case.model_dump_json(exclude_unset=True)

    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE partial_cases (query_index, location, case_json)")
        database.executemany("INSERT INTO partial_cases VALUES (?, ?, ?)", serialize_rows())
        database.execute("CREATE INDEX partial_cases_by_query ON partial_cases (query_index)")
        sorted_rows = database.execute("SELECT * FROM partial_cases ORDER BY query_index, rowid")
        for _, rows in groupby(sorted_rows, key=itemgetter(0)):
            yield [LocatedCase(location, Case.model_validate_json(case_json)) for _, location, case_json in rows]


class CaseMerger:
    """Accumulates the partial cases of one query."""

    def __init__(self) -> None:
        self._fields_by_path: dict[_RecordPath, Values] = {}
        self._first_locations: dict[tuple[_RecordPath, str], str] = {}
        """The location of the row that first set each (path, field name)."""

    def add_case(self, location: str, partial_case: Case) -> None:
        """Merge `partial_case`, read at `location`. Raise, and merge nothing, if it contradicts an earlier row."""
        records = list(_flatten_record((), partial_case))
        for record in records:
            self._require_no_conflict(record, partial_case.id)
        for path, fields, unknown_fields in records:
            for name in fields:
                self._first_locations.setdefault((path, name), location)
            merged_fields = fields | self._fields_by_path.get(path, {})
            self._fields_by_path[path] = _merge_unknown_fields(merged_fields, unknown_fields, location)

    def build_case(self) -> Case:
        """Nest the merged records again, and validate them as one case."""
        records_by_path = {path: dict(fields) for path, fields in self._fields_by_path.items()}
        for path, record in records_by_path.items():
            if path:
                list_field, _ = path[-1]
                parent = records_by_path[path[:-1]]
                parent.setdefault(list_field, []).append(record)
        return Case.model_validate(records_by_path[()])

    def _require_no_conflict(self, record: _FlatRecord, query_id: str) -> None:
        earlier_fields = self._fields_by_path.get(record.path, {})
        for name, value in record.fields.items():
            earlier_value = earlier_fields.get(name, value)
            if earlier_value != value and _normalize_value(earlier_value) != _normalize_value(value):
                earlier_location = self._first_locations[record.path, name].lower()
                record_name = _describe_record(record.path, query_id)
                raise InvalidInputError(f"it differs from {earlier_location} in the {name} of {record_name}")


def _flatten_record(path: _RecordPath, record: Record) -> Iterator[_FlatRecord]:
    """Yield `record`, which is at `path`, followed by all the records nested in it."""
    unknown_fields = record.model_extra or {}
    fields = record.model_dump(exclude_unset=True, exclude={*NESTED_FIELDS, *unknown_fields})
    yield _FlatRecord(path, fields, unknown_fields)
    for list_field in NESTED_FIELDS:
        if list_field in type(record).model_fields:
            for child in getattr(record, list_field):
                yield from _flatten_record((*path, (list_field, _get_record_key(child))), child)


def _get_record_key(record: Item | Response | Verdict) -> tuple[str, ...]:
    """Return the key of `record` within its parent. Joined with spaces, it also names the record in an error."""
    if isinstance(record, Verdict):
        return "the verdict by", record.judge or record.reviewer, record.stream, "on", record.item
    return "item" if isinstance(record, Item) else "response", record.id


def _describe_record(path: _RecordPath, query_id: str) -> str:
    if not path:
        return f"query {query_id}"
    _, key = path[-1]
    record_name = " ".join(word for word in key if word)
    return f"{record_name} of query {query_id}"


def _normalize_value(value: Any) -> Any:
    """Return a form of `value` for comparison, in which all text is normalized."""
    if isinstance(value, dict):
        return [_normalize_value(element) for element in value.values()]
    if isinstance(value, list):
        return [_normalize_value(element) for element in value]
    return normalize_text(value) if isinstance(value, str) else value


def _merge_unknown_fields(fields: Values, unknown_fields: Values, location: str) -> Values:
    """Add `unknown_fields` to `fields`, and return it. A conflicting value is stored under "NAME (`location`)"."""
    for name, value in unknown_fields.items():
        # "columns" has a response's unmapped cells by item ID, and each row adds one item.
        if name == "columns" and isinstance(value, dict) and isinstance(fields.get(name), dict):
            fields[name] = _merge_unknown_fields(dict(fields[name]), value, location)
        elif name not in fields:
            fields[name] = value
        elif fields[name] != value:
            fields[f"{name} ({location.lower()})"] = value
    return fields
