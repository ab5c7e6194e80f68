"""Sentences and downloads for imports, exports and erasure."""

from typing import IO

from django.http import FileResponse

from apter.formats.columns import Columns
from apter.text import format_count
from exchange.actions.import_counts import CountName, ImportCounts
from exchange.models import ImportPreview
from exchange.selectors.exports import EXPORT_FORMATS
from workspace.models import Project

ADDED_RECORD_NAMES: tuple[CountName, ...] = ("query", "rubric", "response", "verdict")
PREVIEW_COUNT_NOUNS = {"rubric_items": "rubric item", "responses": "response", "verdicts": "verdict"}
FORMATS_NAMED_IN_FILENAME = ("healthbench", "sft")
"""These have the same suffix as a case file."""


def format_import_summary(counts: ImportCounts) -> str:
    """Describe what an import added, updated and left out."""
    sentences = []
    added_records = [format_count(counts[name], name) for name in ADDED_RECORD_NAMES if counts[name]]
    if added_records:
        sentences.append(f"Added {', '.join(added_records)}.")
    if counts["updated"]:
        sentences.append(f"Updated {format_count(counts['updated'], 'record')}.")
    if counts["replaced"]:
        rubrics = format_count(counts["replaced"], "rubric")
        sentences.append(f"The file's version replaced {rubrics}; the history keeps the old.")
    if counts["kept"]:
        records = format_count(counts["kept"], "record")
        sentences.append(f"Left out {records}, where this site's own judges or users take precedence.")
    if counts["skipped"]:
        sentences.append(f"Skipped {format_count(counts['skipped'], 'bad row')}.")
    return " ".join(sentences) or "The project has all of this already."


def format_preview_counts(preview: ImportPreview) -> str:
    """List the records of `preview`, such as `3 queries (1 already here), 9 rubric items`."""
    queries = format_count(preview.counts.get("queries", 0), "query")
    if preview.counts.get("known"):
        queries += f" ({preview.counts['known']:,} already here)"
    other_records = [
        format_count(preview.counts[name], noun)
        for name, noun in PREVIEW_COUNT_NOUNS.items()
        if preview.counts.get(name)
    ]
    return ", ".join([queries, *other_records])


def format_column_mapping(preview: ImportPreview) -> str:
    """Say which headings each field is read from, such as `Query from “question”.`"""
    sentences = []
    for name, value in preview.columns or ():
        headings = value if isinstance(value, list) else [value]
        if value:
            quoted_headings = ", ".join(f"“{heading}”" for heading in headings)
            sentences.append(f"{Columns.model_fields[name].title} from {quoted_headings}.")
    return " ".join(sentences)


def format_erasure_message(mined_mode_ids: list[str]) -> str:
    if not mined_mode_ids:
        return "The query is erased."
    return f"The query is erased. Check the text of the modes that were mined from it: {', '.join(mined_mode_ids)}."


def build_export_response(project: Project, format_name: str, file: IO[bytes]) -> FileResponse:
    """Build the download of `file`, which is an export of `project` in `format_name`."""
    stem = f"{project.slug}-{format_name}" if format_name in FORMATS_NAMED_IN_FILENAME else project.slug
    return FileResponse(file, as_attachment=True, filename=f"{stem}.{EXPORT_FORMATS[format_name].suffix}")
