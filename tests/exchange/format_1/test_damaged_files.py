"""A damaged project archive or backup is refused, and leaves no rows and no files."""

import io
import json
import zipfile

import pytest

from apter.errors import InvalidInputError
from exchange.actions.archives import import_project_archive
from exchange.actions.backups import restore_backup
from tests.support.archives import copy_archive, read_tables
from tests.support.format_1 import FIXTURE_DIRECTORY
from workspace.models import Project, User

# From the end of the fixed part of a central directory header, where the entry's name starts, back to its flags.
FLAGS_OFFSET = -38
ENCRYPTED_FLAG = 1


@pytest.fixture(params=["project_archive.zip", "backup.zip"])
def archive_path(request):
    return FIXTURE_DIRECTORY / request.param


@pytest.fixture
def assert_refused(db, archive_path, data_directory):
    """Return a function that asserts that loading `file` raises an error that matches `message`, and stores nothing."""

    def load_archive(file):
        if archive_path.name == "backup.zip":
            restore_backup(file)
        else:
            import_project_archive(file, "Copy", actor=None)

    def assert_file_refused(file, message):
        with pytest.raises(InvalidInputError, match=message):
            load_archive(file)
        assert not Project.objects.exists()
        assert not User.objects.exists()
        assert [path for path in data_directory.rglob("*") if path.is_file()] == []

    return assert_file_refused


def update_last_row(archive_path, label, values):
    """Copy the archive, with `values` by column name in the last row of the table `label`."""
    rows = read_tables(archive_path)[label]
    rows[-1].update(values)
    lines = "".join(json.dumps(list(row.values())) + "\n" for row in rows)
    return copy_archive(archive_path, replaced_files={f"tables/{label}.jsonl": lines})


def test_a_stored_file_with_a_wrong_checksum_is_refused(archive_path, assert_refused):
    with zipfile.ZipFile(archive_path) as zip_file:
        entry = [entry for entry in zip_file.infolist() if entry.filename.startswith("files/")][-1]
        file_content = zip_file.read(entry)
    archive_content = bytearray(archive_path.read_bytes())
    archive_content[archive_content.index(file_content, entry.header_offset)] ^= 0xFF
    assert_refused(io.BytesIO(archive_content), "Bad CRC-32")


def test_an_encrypted_table_is_refused(archive_path, assert_refused):
    archive_content = bytearray(archive_path.read_bytes())
    archive_content[archive_content.rindex(b"tables/rubrics.query.jsonl") + FLAGS_OFFSET] |= ENCRYPTED_FLAG
    assert_refused(io.BytesIO(archive_content), "is encrypted")


def test_a_row_with_more_values_than_columns_is_refused(archive_path, assert_refused):
    file = update_last_row(archive_path, "annotation.label", {"unlisted_column": 1})
    assert_refused(file, "a row of annotation.label has 12 values for 11 columns")


def test_a_reference_to_a_missing_row_is_refused(archive_path, assert_refused):
    assert_refused(update_last_row(archive_path, "annotation.label", {"response_id": 99_999}), "response_id|annotation")


@pytest.mark.parametrize(
    ("label", "values"),
    [
        ("annotation.review", {"at": "not a date"}),
        ("annotation.label", {"id": 2**70}),
        ("workspace.connection", {"traits": ["not an object"]}),
    ],
)
def test_an_invalid_value_is_refused(archive_path, assert_refused, label, values):
    assert_refused(update_last_row(archive_path, label, values), "not a complete")
