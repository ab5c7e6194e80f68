"""Reading the rows of a CSV file or a workbook, whose header may be below a title."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import IO, NamedTuple

from apter.errors import InvalidInputError
from apter.formats.columns import CONTINUATION_MARKER, guess_columns, map_equivalent_headings
from apter.formats.rows import MAX_UNPACKED_BYTES, NoteCallback, Row
from apter.spreadsheets import HEADER_SEARCH_ROWS, Table, read_csv_rows, read_visible_sheets


class _HeaderScore(NamedTuple):
    """How likely a row is to be the header. Scores are compared field by field."""

    known_column_count: int
    """0 unless one of the cells is a heading for the query."""
    filled_cell_count: int


class _Sheet(NamedTuple):
    title: str
    first_rows: Table
    remaining_rows: Iterator[list[str]]


def read_csv_table_rows(file: IO[bytes], add_note: NoteCallback) -> Iterator[Row]:
    """Yield the rows below the header of the CSV `file`."""
    return _read_table_rows(read_csv_rows(file, _get_best_header_score), "Row", add_note)


def read_workbook_rows(file: IO[bytes], add_note: NoteCallback) -> Iterator[Row]:
    """Yield the rows of each sheet in `file` that has a query column, or else those of the first non-empty sheet.

    Where a later sheet has a different heading for the same field, it is renamed to the earlier sheet's.
    """
    sheets = []
    for title, rows in read_visible_sheets(file, MAX_UNPACKED_BYTES):
        first_rows = list(islice(rows, HEADER_SEARCH_ROWS))
        if any(map(any, first_rows)):
            sheets.append(_Sheet(title, first_rows, rows))
    query_sheets = [sheet for sheet in sheets if _get_best_header_score(sheet.first_rows).known_column_count]
    selected_titles = {sheet.title for sheet in query_sheets or sheets[:1]}

    earlier_headings: list[str] = []
    for title, first_rows, remaining_rows in sheets:
        if title not in selected_titles:
            add_note(f"The sheet {title} has no column of queries, and is left out.")
            continue
        header_index = _find_best_header_index(first_rows)
        new_headings = map_equivalent_headings(first_rows[header_index], earlier_headings)
        first_rows[header_index] = [new_headings.get(heading, heading) for heading in first_rows[header_index]]
        earlier_headings += first_rows[header_index]
        location_prefix = f"Sheet {title}, row" if len(selected_titles) > 1 else "Row"
        yield from _read_table_rows(chain(first_rows, remaining_rows), location_prefix, add_note)


def _read_table_rows(rows: Iterator[list[str]], location_prefix: str, add_note: NoteCallback) -> Iterator[Row]:
    """Yield the `rows` below the header as values by heading, skipping blank rows and repetitions of the header."""
    first_rows = list(islice(rows, HEADER_SEARCH_ROWS))
    if not first_rows:
        return
    header_index = _choose_header_index(first_rows, location_prefix, add_note)
    header_cells = first_rows[header_index]
    headings = [cell.strip() or f"Column {number}" for number, cell in enumerate(header_cells, start=1)]
    for heading, column_count in Counter(headings).items():
        if column_count > 1:
            raise InvalidInputError(f"Two columns are headed {heading}. Rename or remove one.")

    data_rows = chain(first_rows[header_index + 1 :], rows)
    for row_number, cells in enumerate(data_rows, start=header_index + 2):
        location = f"{location_prefix} {row_number}"
        if any(cell.strip() for cell in cells[len(headings) :]):
            yield Row(location, {}, "It has more cells than the header. Put quotes around its text.")
        elif any(map(str.strip, cells)) and cells != header_cells:
            values = dict(zip_longest(headings, cells[: len(headings)], fillvalue=""))
            _join_continuation_cells(values)
            yield Row(location, values)


def _choose_header_index(first_rows: Table, location_prefix: str, add_note: NoteCallback) -> int:
    """Return the index of the header in `first_rows`, and add a note if rows that look like data are above it."""
    known_column_count, header_width = _get_best_header_score(first_rows)
    widths = [_count_filled_cells(row) for row in first_rows]
    if known_column_count:
        header_index = _find_best_header_index(first_rows)
    else:
        # No heading is known, so the header is the first row that is not a one-cell title.
        header_index = next(index for index, width in enumerate(widths) if width >= min(2, header_width))

    full_row_indexes = [index for index in range(header_index) if widths[index] >= max(2, header_width)]
    if known_column_count == 1 and len(full_row_indexes) > 1:
        # The one match is probably a data cell that happens to read like a heading.
        return full_row_indexes[0]
    if full_row_indexes:
        add_note(f"{location_prefix} {header_index + 1} is read as the header. The rows above it are left out.")
    return header_index


def _score_header(row: list[str]) -> _HeaderScore:
    columns = guess_columns(row)
    known_column_count = len(columns.used_headings) if columns.prompt else 0
    return _HeaderScore(known_column_count, _count_filled_cells(row))


def _get_best_header_score(rows: Table) -> _HeaderScore:
    return max(map(_score_header, rows), default=_HeaderScore(0, 0))


def _find_best_header_index(rows: Table) -> int:
    return max(range(len(rows)), key=lambda index: _score_header(rows[index]))


def _count_filled_cells(row: list[str]) -> int:
    return len(row) - row.count("")


def _join_continuation_cells(values: dict[str, str]) -> None:
    """Append each cell headed "X (continued N)" to the cell headed "X", in place. Exports split long text that way."""
    for heading in [heading for heading in values if CONTINUATION_MARKER in heading]:
        base_heading = heading.partition(CONTINUATION_MARKER)[0]
        if base_heading in values:
            values[base_heading] += values.pop(heading)
