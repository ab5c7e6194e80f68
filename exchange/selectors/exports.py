"""Writes a project to a file in any of the export formats."""

from typing import IO, Final, Literal, NamedTuple

from django.db.models import QuerySet
from pydantic import BaseModel, Field

from apter.errors import InvalidInputError
from apter.formats import writing
from exchange.models import SplitOption
from exchange.selectors.archives import write_project_archive
from exchange.selectors.cases import iter_case_records
from exchange.selectors.sft import DEFAULT_MIN_SCORE, iter_sft_examples
from rubrics.models import Query
from rubrics.selectors.queries import get_queries_in_states
from workspace.db.queries import read_only_snapshot
from workspace.models import Project


class FileType(NamedTuple):
    label: str
    suffix: str


DEFAULT_EXPORT_FORMAT: Final = "cases"
EXPORT_FORMATS = {
    **{name: FileType(case_format.label, case_format.suffix) for name, case_format in writing.EXPORT_FORMATS.items()},
    "sft": FileType("SFT set for TRL", "jsonl"),
    "project": FileType("The whole project, with its history", "zip"),
}


class ExportOptions(BaseModel):
    format: Literal["cases", "xlsx", "csv", "healthbench", "verl", "sft", "project"] = DEFAULT_EXPORT_FORMAT
    split: SplitOption = ""
    min_score: float = Field(DEFAULT_MIN_SCORE, ge=0, le=1, description="The lowest score of a response in an SFT set.")


def write_export(project: Project, options: ExportOptions, file: IO[bytes]) -> None:
    """Write a consistent copy of `project` to `file`, in the format and for the split that `options` give."""
    if options.format == "project":
        write_project_archive(project, file)
        return
    queries = _get_exported_queries(project, options)
    with read_only_snapshot():
        if options.format == "sft":
            writing.write_json_lines(iter_sft_examples(project, queries, options.min_score), file)
        else:
            writing.EXPORT_FORMATS[options.format].write(iter_case_records(project, queries), file)


def _get_exported_queries(project: Project, options: ExportOptions) -> QuerySet[Query]:
    """Return the queries of `options.split`. For verl they need a calibrated rubric, and the default split is train."""
    if options.format != "verl":
        return project.queries.filter(split=options.split) if options.split else project.queries.all()
    split = options.split or "train"
    queries = get_queries_in_states(project, "calibrated").filter(split=split)
    if not queries.exists():
        raise InvalidInputError(f"No query of the {split} split has a calibrated rubric. Approve some first.")
    return queries
