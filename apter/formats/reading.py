"""Reading any supported file or data set as cases, with each error reported at its row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import IO, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json

from apter.cases import Case
from apter.errors import InvalidInputError, describe_validation_error
from apter.formats.columns import Columns, guess_columns
from apter.formats.file_rows import read_file_rows
from apter.formats.hf_datasets import read_dataset_rows
from apter.formats.json_rows import JSON_LOCATION_PREFIXES
from apter.formats.layouts import CASE_FILE_LAYOUT, Layout, detect_layout
from apter.formats.mapping import RowMapper
from apter.formats.merging import CaseMerger, LocatedCase, group_by_query
from apter.formats.rows import Row, Values
from apter.spreadsheets import MAX_COLUMNS

SAMPLE_ROW_COUNT = 100
MAX_ROW_ERRORS = 100

_FLAT_CASE_FIELDS = {"id", "prompt", "reference", "solution", "split"}

_T = TypeVar("_T")


class _ConvertedRow(NamedTuple):
    location: str
    case: Case
    values: Values


@dataclass
class CaseReader:
    """One pass over `file`, or over the data set `name` if `file` is None.

    The fields from `layout` on are results, which are filled in while `iter_cases` runs.
    """

    file: IO[bytes] | None
    name: str = ""
    columns: Columns | None = None
    """If None, a published layout is detected, or else this is set to the guessed columns."""
    strict: bool = False
    """Raise at the first invalid row, instead of skipping it."""
    layout: str = ""
    headings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    row_errors: list[str] = field(default_factory=list)
    """The first `MAX_ROW_ERRORS` errors."""
    invalid_row_count: int = 0
    _mapper: RowMapper | None = None
    _has_guessed_columns: bool = False

    def iter_cases(self) -> Iterator[LocatedCase]:
        """Yield each case once, with the location of its first row. Invalid rows go to `reject_row`."""
        rows = read_file_rows(self.file, self.name, self.notes.append) if self.file else read_dataset_rows(self.name)
        first_rows = list(islice(rows, SAMPLE_ROW_COUNT))
        layout = self._select_layout(first_rows)
        self.layout = layout.name
        converted_rows = self._convert_rows(chain(first_rows, rows), layout)
        if layout.has_partial_rows:
            yield from self._merge_rows(converted_rows)
        else:
            yield from self._deduplicate_rows(converted_rows)
        self._check_headings()

    def reject_row(self, location: str, error: object) -> None:
        """Record that the row at `location` is invalid because of `error`, or raise if `strict` is set."""
        message = f"{location}: {error}"
        if self.strict:
            raise InvalidInputError(message) from None
        self.invalid_row_count += 1
        if len(self.row_errors) < MAX_ROW_ERRORS:
            self.row_errors.append(message)

    def _select_layout(self, first_rows: list[Row]) -> Layout:
        """Set `headings` from `first_rows`, and return the layout of a case file, a published data set or a table."""
        if not first_rows:
            raise InvalidInputError("The file has no cases.")
        sample = [row.values for row in first_rows if not row.error_message]
        if not sample:
            raise InvalidInputError(f"{first_rows[0].location}: {first_rows[0].error_message}")
        self.headings = list(dict.fromkeys(heading for values in sample for heading in values))

        if not self.columns:
            is_json = first_rows[0].location.startswith(JSON_LOCATION_PREFIXES)
            if self.name.endswith(".cases") or (is_json and _is_case_file(sample, self.headings)):
                return CASE_FILE_LAYOUT
            published_layout = detect_layout(sample)
            if published_layout:
                return published_layout
            self.columns = guess_columns(self.headings)
            self._has_guessed_columns = True
        return self._build_table_layout(self.columns)

    def _build_table_layout(self, columns: Columns) -> Layout:
        if not columns.prompt:
            heading_list = ", ".join(self.headings[:20])[:400]
            raise InvalidInputError(
                f"No column is headed Query, Prompt or Question. Say which holds the query: {heading_list}."
            )
        if columns.prompt not in self.headings:
            raise InvalidInputError(f"The file has no column headed {columns.prompt}.")
        self._mapper = RowMapper(columns)
        return Layout("a table", set(), self._convert_table_row, has_partial_rows=True)

    def _convert_table_row(self, values: Values) -> Values:
        if len(self.headings) < MAX_COLUMNS:
            new_headings = [heading for heading in values if heading not in self.headings]
            if new_headings:
                self._add_headings(new_headings)
        assert self._mapper
        return self._mapper.convert_row(values)

    def _add_headings(self, new_headings: list[str]) -> None:
        """Add headings that first occur after the sampled rows, as they can in JSON, and extend a guess to them."""
        assert self.columns
        self.headings += new_headings
        if not self._has_guessed_columns:
            return
        new_columns = guess_columns(self.headings)
        if new_columns == self.columns:
            return
        for field_name, heading in self.columns:
            if isinstance(heading, str) and heading and heading != getattr(new_columns, field_name):
                raise InvalidInputError(
                    f"{new_headings[0]}: this column changes the meaning of earlier ones. Choose the columns manually"
                )
        self._mapper = RowMapper(new_columns)
        self.columns = new_columns

    def _check_headings(self) -> None:
        """After the last row, raise if a mapped column never occurred, and add a note on the unmapped ones."""
        if not self.columns or not self._mapper:
            return
        missing_headings = self.columns.used_headings - set(self.headings)
        if missing_headings:
            raise InvalidInputError(f"The file has no column headed {min(missing_headings)}.")
        unmapped_headings = self._mapper.get_unmapped_headings(self.headings)
        if unmapped_headings:
            self.notes.append(f"These columns are kept, but not read: {', '.join(unmapped_headings)[:400]}.")

    def _convert_rows(self, rows: Iterator[Row], layout: Layout) -> Iterator[_ConvertedRow]:
        for location, values, error_message in rows:
            if error_message:
                self.reject_row(location, error_message)
                if self._mapper:
                    self._mapper.clear_previous_row()
                continue
            case = self._call_or_reject(location, partial(layout.build_case, values))
            if case:
                yield _ConvertedRow(location, case, values)

    def _call_or_reject(self, location: str, function: Callable[[], _T]) -> _T | None:
        """Return the result of `function`. If its data is invalid, reject the row at `location` and return None."""
        try:
            return function()
        except ValidationError as error:
            self.reject_row(location, describe_validation_error(error))
        except KeyError as error:
            self.reject_row(location, f"{error.args[0]}: it is missing")
        except InvalidInputError as error:
            self.reject_row(location, error)
        except (TypeError, ValueError, AttributeError) as error:
            self.reject_row(location, f"a field does not match the format of {self.layout} ({error})")
        return None

    def _deduplicate_rows(self, rows: Iterator[_ConvertedRow]) -> Iterator[LocatedCase]:
        """Yield the first of `rows` with each case ID. Skip exact duplicates, and reject rows that differ from it."""
        first_row_by_id: dict[str, tuple[str, int]] = {}
        for location, case, values in rows:
            content_hash = hash(to_json(sorted(values.items())))
            first_location, first_content_hash = first_row_by_id.setdefault(case.id, (location, content_hash))
            if first_location == location:
                yield LocatedCase(location, case)
            elif first_content_hash != content_hash:
                self.reject_row(
                    location,
                    f"it differs from {first_location.lower()} but has the same ID ({case.id}), or the same prompt and "
                    "no ID. Give each its own ID, or put their responses in one row.",
                )

    def _merge_rows(self, rows: Iterator[_ConvertedRow]) -> Iterator[LocatedCase]:
        """Yield one case for all the `rows` of each query. Reject a row that contradicts an earlier one."""
        for partial_cases in group_by_query(LocatedCase(row.location, row.case) for row in rows):
            if len(partial_cases) == 1:
                yield partial_cases[0]
                continue
            merger = CaseMerger()
            for location, partial_case in partial_cases:
                self._call_or_reject(location, partial(merger.add_case, location, partial_case))
            first_location = partial_cases[0].location
            case = self._call_or_reject(first_location, merger.build_case)
            if case:
                yield LocatedCase(first_location, case)


def _is_case_file(sample: list[Values], headings: list[str]) -> bool:
    """Return whether the JSON rows in `sample` are a case file, rather than a table or a published layout.

    They are if they have a case's nested records, or if reading them as a table would map only a case's own fields.
    """
    if not any(heading.strip().lower() == "prompt" for heading in headings):
        return False
    nested_lists = [
        value
        for values in sample
        for key, value in values.items()
        if key.lower() in ("rubric", "responses") and isinstance(value, list)
    ]
    if any(_has_text_key(entry) for entries in nested_lists for entry in entries):
        return True
    has_only_empty_lists = bool(nested_lists) and not any(nested_lists)
    case_fields = _FLAT_CASE_FIELDS | {"rubric"} if has_only_empty_lists else _FLAT_CASE_FIELDS
    mapped_headings = {heading.lower() for heading in guess_columns(headings).used_headings}
    return mapped_headings <= case_fields and not detect_layout(sample)


def _has_text_key(entry: object) -> bool:
    return isinstance(entry, dict) and any(key.lower() == "text" for key in entry)
