"""`apter import`: adds a file, a data set or a project archive to the site."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from apter.errors import InvalidInputError, describe_validation_error
from apter.formats.columns import Columns
from apter_site.cli.output import open_text_output
from exchange.actions.archives import import_project_archive
from exchange.actions.imports import CaseImporter
from exchange.archives.zip_format import is_archive
from exchange.models import ImportOptions, ImportPreview
from exchange.presenters import format_import_summary
from workspace.actions.projects import create_project
from workspace.selectors.projects import find_project


def run_import(options: Namespace) -> None:
    source_path = Path(options.source)
    if options.source.startswith("hf:") or source_path.is_dir():
        _import_cases(options, None, options.source)
        return
    with source_path.open("rb") as file:
        if not file.seekable():
            raise InvalidInputError(
                f"{source_path} may be read twice, to check it before anything is stored, so it cannot be a pipe."
            )
        if not is_archive(file):
            _import_cases(options, file, source_path.name)
        elif options.dry_run:
            print("A whole project's archive.")
        else:
            project = import_project_archive(file, options.project, actor=None)
            print(f"Imported the project {project.name}.")


def _import_cases(options: Namespace, file: IO[bytes] | None, source_name: str) -> None:
    """Preview the cases of `file`, or of the data set `source_name`, and store them unless it is a dry run."""
    import_options = ImportOptions(
        columns=_load_columns(options.columns) if options.columns else None,
        skip_bad_rows=options.skip_bad_rows,
        split=options.split or "",
        hold_out=options.hold_out,
        approve=options.approve,
    )
    importer = CaseImporter(find_project(options.project), file, source_name, import_options)
    if options.column:
        base_columns = import_options.columns or importer.build_preview().columns or Columns()
        import_options.columns = _override_columns(base_columns, _parse_column_arguments(options.column))

    preview = importer.build_preview() if options.dry_run else importer.validate_file()
    print(*_format_preview_lines(preview), sep="\n", file=sys.stdout if options.dry_run else sys.stderr)
    if options.save_columns and preview.columns:
        with open_text_output(options.save_columns, Path(options.source)) as output:
            output.write(preview.columns.model_dump_json(indent=2, exclude_defaults=True))
    if options.dry_run:
        would_fail = preview.error_message or (preview.bad_row_count and not options.skip_bad_rows)
        sys.exit(1 if would_fail else 0)

    if importer.project is None:
        importer.project = create_project(options.project, actor=None)
    print(format_import_summary(importer.store_cases(actor=None)))


def _load_columns(path: Path) -> Columns:
    try:
        return Columns.model_validate_json(path.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        raise InvalidInputError(f"{path}: {describe_validation_error(error)}") from None


def _parse_column_arguments(arguments: list[str]) -> dict[str, list[str]]:
    """Parse `FIELD=HEADING` arguments into each field's headings. `FIELD=` gives the field none."""
    headings_by_field: dict[str, list[str]] = {}
    for argument in arguments:
        field_name, _, heading = argument.partition("=")
        if field_name not in Columns.model_fields:
            field_names = ", ".join(Columns.model_fields)
            raise InvalidInputError(f"{argument} is not FIELD=HEADING, where the field is one of {field_names}.")
        headings = headings_by_field.setdefault(field_name, [])
        if heading:
            headings.append(heading)
    return headings_by_field


def _override_columns(columns: Columns, overrides: dict[str, list[str]]) -> Columns:
    """Return `columns` with the headings in `overrides`. A heading that gets a new field loses its detected one."""
    reassigned_headings = {heading for headings in overrides.values() for heading in headings}
    new_values: dict[str, list[str] | str] = {}
    for field_name, old_value in columns:
        remaining_headings = [heading for heading in _to_list(old_value) if heading not in reassigned_headings]
        headings = overrides.get(field_name, remaining_headings)
        if isinstance(old_value, list):
            new_values[field_name] = headings
        else:
            new_values[field_name] = headings[-1] if headings else ""
    return columns.model_copy(update=new_values)


def _format_preview_lines(preview: ImportPreview) -> Iterator[str]:
    counts = ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in preview.counts.items())
    yield preview.error_message or f"Read as {preview.layout}. {counts.capitalize()}."
    columns = preview.columns.model_dump(exclude_defaults=True) if preview.columns else {}
    assignments = [f"{field_name}={heading}" for field_name, value in columns.items() for heading in _to_list(value)]
    if assignments:
        yield f"Columns: {', '.join(assignments)}"
    yield from preview.notes
    yield from preview.row_errors


def _to_list(headings: list[str] | str) -> list[str]:
    return headings if isinstance(headings, list) else [headings]
