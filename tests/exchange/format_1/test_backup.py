"""Restoring the first release's backup."""

import io
import json
import zipfile
from collections import Counter

from django.core.files.storage import default_storage

from exchange.archives.migration_history import FORMAT_1_MIGRATIONS
from exchange.archives.upgrades import build_archive_upgrade
from exchange.selectors.archives import get_stored_file_names
from exchange.selectors.exports import ExportOptions, write_export
from tests.support.archives import read_tables
from tests.support.format_1 import FIXTURE_DIRECTORY, read_compressed_fixture, read_restored_tables, restore_fixture


def is_discarded_cache(label, row):
    """Return whether migrations discard the contents of `row`: a cache entry, or a job that would refresh one."""
    is_refresh_job = label == "workspace.job" and row["kind"] == "workspace.refresh"
    return is_refresh_job or label in ("training.tally", "workspace.figure")


def count_values(value):
    """Count the scalar values inside the JSON `value`. Keys are ignored, since migrations rename them."""
    if isinstance(value, dict):
        return count_values(list(value.values()))
    if isinstance(value, list):
        return sum(map(count_values, value), Counter())
    return Counter([value])


def test_the_backup_has_rows_in_every_table():
    tables = read_tables(FIXTURE_DIRECTORY / "backup.zip")
    empty_labels = {label for label, rows in tables.items() if not rows}
    assert empty_labels == {"workspace.user_groups", "workspace.user_user_permissions"}


def test_restore_keeps_every_value_of_every_row(clinic):
    released_tables = read_tables(FIXTURE_DIRECTORY / "backup.zip")
    restored_tables = read_restored_tables()
    upgraded_tables = build_archive_upgrade(FORMAT_1_MIGRATIONS).tables
    current_labels = {table.archived_label: label for label, table in upgraded_tables.items()}
    lost_values = {}
    for label, released_rows in released_tables.items():
        restored_rows = {row["id"]: row for row in restored_tables[current_labels[label]]}
        for row in released_rows:
            difference = count_values(row) - count_values(restored_rows.get(row["id"], {}))
            if difference and not is_discarded_cache(label, row):
                lost_values[label, row["id"]] = list(difference)
    assert lost_values == {}


def test_restore_extracts_every_stored_file(db):
    assert restore_fixture("backup.zip") == []
    with zipfile.ZipFile(FIXTURE_DIRECTORY / "backup.zip") as zip_file:
        released_files = {path: zip_file.read(path) for path in zip_file.namelist() if path.startswith("files/")}
    restored_files = {}
    for name in get_stored_file_names():
        with default_storage.open(name) as file:
            restored_files[f"files/{name}"] = file.read()
    assert restored_files == released_files


def test_the_case_export_is_unchanged(clinic):
    file = io.BytesIO()
    write_export(clinic, ExportOptions(), file)
    expected_lines = read_compressed_fixture("cases.jsonl.xz").splitlines()
    assert list(map(json.loads, file.getvalue().splitlines())) == list(map(json.loads, expected_lines))
