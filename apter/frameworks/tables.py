"""Extracting criteria from the cells of a table: finding the header, and filling in blank group cells."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from apter.errors import InvalidInputError
from apter.frameworks.criterion import FIELD_LABELS, GROUP_FIELDS
from apter.spreadsheets import HEADER_SEARCH_ROWS, Table

NO_GROUP = "(none)"
"""In a group cell, this skips the level, where a blank would inherit it from the row above."""

_HEADING_SYNONYMS = {
    "domain": ["domains"],
    "subdomain": ["subdomains"],
    "capability": ["capabilities"],
    "id": ["code", "criterion id"],
    "name": ["criteria", "criterion name", "leaf criterion"],
    "definition": ["description", "scope definition"],
    "weight": ["default weight"],
    "met_example": ["good example", "meets it"],
    "unmet_example": ["bad example", "fails it"],
}


class Header(NamedTuple):
    row_index: int
    field_by_column: dict[int, str]
    """The name of the `Criterion` field for each known column index."""


class CriterionRow(NamedTuple):
    location: str
    values: dict[str, str]
    """The cell for each field that has a column."""


def _normalize_heading(heading: str) -> str:
    """Lowercase `heading`, and remove its parenthesized parts, spaces and punctuation."""
    return re.sub(r"\([^()]*\)|[\W_]", "", heading.lower())


_FIELD_BY_HEADING = {
    _normalize_heading(heading): field
    for field, label in FIELD_LABELS.items()
    for heading in (field, label, *_HEADING_SYNONYMS[field])
}


def get_field_name(heading: str) -> str | None:
    """Return the `Criterion` field that a column `heading` or a JSON key stands for, or None if it is unknown."""
    return _FIELD_BY_HEADING.get(_normalize_heading(heading))


def find_header(table: Table) -> Header:
    """Find the row near the top of `table` with the most known headings, one of which must be the criterion's name.

    If there is no such row, the result has no columns.
    """
    best_header = Header(0, {})
    for row_index, row in enumerate(table[:HEADER_SEARCH_ROWS]):
        fields = map(get_field_name, row)
        field_by_column = {column: field for column, field in enumerate(fields) if field}
        if "name" in field_by_column.values() and len(field_by_column) > len(best_header.field_by_column):
            best_header = Header(row_index, field_by_column)
    return best_header


def iter_criterion_rows(table: Table, location_prefix: str, notes: list[str]) -> Iterator[CriterionRow]:
    """Yield the rows of `table` that name a criterion, with their groups filled in, and append warnings to `notes`.

    A row's location is `location_prefix` followed by its number.
    """
    rows = list(_iter_data_rows(table, location_prefix, notes))
    for row in _fill_down_groups(rows):
        if row.values["name"]:
            yield row
        elif any(value for field, value in row.values.items() if field not in (*GROUP_FIELDS, "id")):
            notes.append(f"{row.location} names no criterion, so only its groups are read.")


def _iter_data_rows(table: Table, location_prefix: str, notes: list[str]) -> Iterator[CriterionRow]:
    """Yield the rows below the header of `table`, skipping blank rows and repetitions of the header."""
    header_index, field_by_column = find_header(table)
    if not field_by_column:
        return
    headings = table[header_index]
    fields = list(field_by_column.values())
    conflicting_headings = [headings[column] for column, field in field_by_column.items() if fields.count(field) > 1]
    if conflicting_headings:
        raise InvalidInputError(
            f"The columns {' and '.join(conflicting_headings)} mean the same thing. Rename or remove one."
        )
    unknown_headings = [heading for column, heading in enumerate(headings) if heading and column not in field_by_column]
    if unknown_headings:
        notes.append(f"These columns are left out: {', '.join(unknown_headings)}.")

    for row_number, cells in enumerate(table[header_index + 1 :], start=header_index + 2):
        values = {field: cells[column] if column < len(cells) else "" for column, field in field_by_column.items()}
        if not any(values.values()) or cells == headings:
            continue
        location = f"{location_prefix} {row_number}"
        if any(cells[len(headings) :]):
            raise InvalidInputError(f"{location} has more cells than the header. Put quotes around its text.")
        yield CriterionRow(location, values)


def _fill_down_groups(rows: list[CriterionRow]) -> Iterator[CriterionRow]:
    """Yield `rows` with each blank group cell inherited from the row above, if its parent groups are unchanged.

    There is one exception. In a column whose value the author repeats on consecutive rows, a blank to the right of a
    non-blank group cell means that the level is skipped.
    """
    if not rows:
        return
    group_fields = [field for field in GROUP_FIELDS if field in rows[0].values]
    repeated_fields = {field for field in group_fields if _has_repeated_value(rows, field)}
    previous_values = dict.fromkeys(group_fields, "")
    for row in rows:
        values = dict(row.values)
        has_explicit_parent = False
        has_same_parents = True
        for field in group_fields:
            cell = row.values[field]
            is_skipped_level = has_explicit_parent and field in repeated_fields
            if cell:
                values[field] = "" if cell.lower() == NO_GROUP else cell
                has_explicit_parent = True
            elif has_same_parents and not is_skipped_level:
                values[field] = previous_values[field]
            if values[field].casefold() != previous_values[field].casefold():
                has_same_parents = False
        # A copy, because the consumer may modify the row that is yielded.
        previous_values = dict(values)
        yield CriterionRow(row.location, values)


def _has_repeated_value(rows: list[CriterionRow], field: str) -> bool:
    """Return whether two consecutive `rows` have the same non-blank value for `field`."""
    return any(upper.values[field] and upper.values[field] == lower.values[field] for upper, lower in pairwise(rows))
