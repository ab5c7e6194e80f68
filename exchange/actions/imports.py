"""Imports a file of cases into a project. The whole file is validated before any of it is stored."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import IO, NamedTuple

from django.db import transaction
from pydantic_core import to_json

from apter.cases import Case
from apter.errors import InvalidInputError
from apter.formats.columns import Columns
from apter.formats.reading import CaseReader
from apter.text import compute_digest, format_count
from exchange.actions.case_storage import store_case_batch
from exchange.actions.import_counts import ImportCounts
from exchange.models import ImportOptions, ImportPreview
from exchange.selectors.conflicts import Conflicts, find_conflicts
from exchange.selectors.rubric_matching import match_rubrics
from workspace.actions.audit import record_audit_entry
from workspace.aggregate_cache import schedule_aggregate_refresh
from workspace.db.batches import iter_chunks
from workspace.models import Project, User

PREVIEW_CASE_COUNT = 5
PREVIEW_RESPONSE_COUNT = 2
HOLDOUT_DIVISOR = 5
# A file within both limits stays in memory after its validation. A larger one is read a second time.
MAX_CACHED_RECORDS = 150_000
MAX_CACHED_CHARACTERS = 50_000_000


class _CaseBatch(NamedTuple):
    cases: list[Case]
    known_count: int
    """The number of these cases that the project already has."""
    differing_rubric_counts: Counter[str]


@dataclass
class _FileStatistics:
    """Totals over the valid cases of a file."""

    record_counts: Counter[str] = field(default_factory=Counter)
    differing_rubric_counts: Counter[str] = field(default_factory=Counter)
    first_cases: list[Case] = field(default_factory=list)
    character_count: int = 0
    inverted_item_count: int = 0

    @property
    def fits_in_memory(self) -> bool:
        return self.record_counts.total() <= MAX_CACHED_RECORDS and self.character_count <= MAX_CACHED_CHARACTERS

    def add_batch(self, batch: _CaseBatch) -> None:
        items = [item for case in batch.cases for item in case.rubric]
        responses = [response for case in batch.cases for response in case.responses]
        self.record_counts.update(
            queries=len(batch.cases),
            rubric_items=len(items),
            responses=len(responses),
            known=batch.known_count,
            verdicts=sum(len(response.verdicts) for response in responses),
        )
        self.differing_rubric_counts += batch.differing_rubric_counts
        self.character_count += sum(len(response.text) for response in responses)
        self.character_count += sum(len(case.question) + len(str(case.model_extra)) for case in batch.cases)
        self.inverted_item_count += len([item for item in items if "source_weight" in item.model_fields_set])
        for case in batch.cases[: PREVIEW_CASE_COUNT - len(self.first_cases)]:
            self.first_cases.append(case.model_copy(update={"responses": case.responses[:PREVIEW_RESPONSE_COUNT]}))

    def build_notes(self) -> list[str]:
        """Build the preview's warnings about weights that were inverted and rubrics that will be replaced."""
        notes = []
        if self.inverted_item_count:
            pitfalls = format_count(self.inverted_item_count, "pitfall")
            notes.append(f"{pitfalls} worded as the good behaviour will earn points when met.")
        if self.differing_rubric_counts:
            rubrics = format_count(self.differing_rubric_counts.total(), "rubric")
            notes.append(
                f"{rubrics} here ({self.differing_rubric_counts['approved']:,} approved) will be replaced by the "
                "file's version, unless the query has had that one before."
            )
        return notes


@dataclass
class CaseImporter:
    """Previews, validates and stores one file.

    `file` is None if `name` names a data set. `project` can be None until `store_cases` is called.
    """

    project: Project | None
    file: IO[bytes] | None
    name: str
    options: ImportOptions
    _cached_batches: list[list[Case]] | None = field(default=None, init=False)
    _skipped_row_count: int = field(default=0, init=False)
    _headings_digest: str = field(default="", init=False)

    def build_preview(self, heartbeat: Callable[[], object] = lambda: None) -> ImportPreview:
        """Read the whole file, and call `heartbeat` after each batch.

        Unless the options give columns, a table with the headings of an earlier import is read with that one's columns.
        """
        preview = self._read_file(heartbeat)
        self._headings_digest = compute_digest(preview.headings)
        saved_columns = self._get_saved_columns()
        if saved_columns and not self.options.columns and preview.columns != saved_columns:
            self.options.columns = saved_columns
            return self._read_file(heartbeat)
        return preview

    def validate_file(self, heartbeat: Callable[[], object] = lambda: None) -> ImportPreview:
        """Return the preview, or raise if the file is unreadable or has invalid rows that cannot be skipped."""
        preview = self.build_preview(heartbeat)
        can_skip_rows = self.options.skip_bad_rows and preview.counts.get("queries")
        if preview.error_message or (preview.bad_row_count and not can_skip_rows):
            message = f"Nothing was imported. {preview.error_message or preview.row_errors[0]}"
            if preview.bad_row_count > 1:
                message += f" It has {format_count(preview.bad_row_count, 'bad row')}."
            raise InvalidInputError(message)
        return preview

    def store_cases(
        self, *, actor: User | None, advance_progress: Callable[[int], object] = lambda case_count: None
    ) -> ImportCounts:
        """Store the file after `validate_file`. Each batch is a transaction, so that reviewers are not blocked."""
        assert self.project
        counts = ImportCounts({"skipped": self._skipped_row_count})
        batches = self._cached_batches or (batch.cases for batch in self._read_batches(self._open_reader()))
        for cases in batches:
            store_case_batch(self.project, cases, counts, actor=actor)
            advance_progress(len(cases))
        if self.options.columns:
            self.project.saved_column_mappings.update_or_create(
                headings_digest=self._headings_digest, defaults={"columns": self.options.columns.model_dump()}
            )
        schedule_aggregate_refresh(self.project)
        details = {str(name): count for name, count in counts.items()}
        record_audit_entry(self.project, "cases.imported", actor=actor, file=self.name, **details)
        return counts

    def _open_reader(self) -> CaseReader:
        return CaseReader(self.file, self.name, self.options.columns)

    def _get_saved_columns(self) -> Columns | None:
        if self.project is None:
            return None
        mapping = self.project.saved_column_mappings.filter(headings_digest=self._headings_digest).first()
        return Columns(**mapping.columns) if mapping else None

    def _read_file(self, heartbeat: Callable[[], object]) -> ImportPreview:
        """Read the file with the current options, and cache its cases if they fit in memory."""
        reader = self._open_reader()
        statistics = _FileStatistics()
        error_message = ""
        self._cached_batches = []
        try:
            for batch in self._read_batches(reader):
                statistics.add_batch(batch)
                if self._cached_batches is not None and statistics.fits_in_memory:
                    self._cached_batches.append(batch.cases)
                else:
                    self._cached_batches = None
                heartbeat()
        except InvalidInputError as error:
            error_message = str(error)
        self._skipped_row_count = reader.invalid_row_count
        return ImportPreview.model_construct(
            layout=reader.layout,
            headings=reader.headings,
            columns=reader.columns,
            counts=dict(statistics.record_counts),
            first_cases=statistics.first_cases,
            notes=reader.notes + statistics.build_notes(),
            row_errors=reader.row_errors,
            bad_row_count=reader.invalid_row_count,
            error_message=error_message,
        )

    def _read_batches(self, reader: CaseReader) -> Iterator[_CaseBatch]:
        """Yield the valid cases of `reader` with the options applied. Reject those that conflict with the project."""
        for located_cases in iter_chunks(reader.iter_cases()):
            conflicts = Conflicts(known_case_ids=set(), errors_by_case_id={})
            if self.project:
                conflicts = find_conflicts(self.project, [case for _, case in located_cases])
            valid_cases = []
            for location, case in located_cases:
                if case.id in conflicts.errors_by_case_id:
                    reader.reject_row(location, conflicts.errors_by_case_id[case.id])
                else:
                    self._apply_options(case, is_new=case.id not in conflicts.known_case_ids)
                    valid_cases.append(case)
            differing_rubric_counts = Counter[str]()
            if self.project and conflicts.known_case_ids:
                differing_rubric_counts = match_rubrics(self.project, valid_cases, reader.columns)
            yield _CaseBatch(valid_cases, len(conflicts.known_case_ids), differing_rubric_counts)

    def _apply_options(self, case: Case, is_new: bool) -> None:
        if self.options.split:
            case.split = self.options.split
        elif self.options.hold_out and is_new and _is_held_out(case):
            case.split = "test"
        if self.options.approve and "status" not in case.model_fields_set:
            case.status = "approved"


def import_cases(
    project: Project, file: IO[bytes], name: str, *, actor: User | None, options: ImportOptions | None = None
) -> ImportCounts:
    """Validate and store `file`, whose format is recognised by `name` and by its contents."""
    importer = CaseImporter(project, file, name, options or ImportOptions())
    importer.validate_file()
    return importer.store_cases(actor=actor)


@transaction.atomic
def import_case_list(project: Project, cases: list[Case], name: str, *, actor: User) -> ImportCounts:
    """Import all of `cases` or none, as a case file named `name` would be."""
    lines = b"".join(to_json(case.model_dump(exclude_unset=True)) + b"\n" for case in cases)
    return import_cases(project, BytesIO(lines), name, actor=actor)


def _is_held_out(case: Case) -> bool:
    """Select a fifth of the cases that have no split. It depends only on the ID, so a file always divides alike."""
    return "split" not in case.model_fields_set and int(compute_digest(case.id), 16) % HOLDOUT_DIVISOR == 0
