"""Access to the files that the first release wrote. See tests/fixtures/format_1/README.md."""

import json
import lzma
import tarfile
from pathlib import Path

from django.db import connection

from exchange.actions.backups import restore_backup
from tests.support.archives import build_backup, read_tables

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format_1"
MODEL_HOST = "models.invalid"


def read_compressed_fixture(name):
    return lzma.decompress((FIXTURE_DIRECTORY / name).read_bytes())


def read_api_recording():
    """Return the responses that the release gave on the test database's vendor, which orders JSON keys its own way."""
    return json.loads(read_compressed_fixture(f"api_responses.{connection.vendor}.json.xz"))


def extract_fixture(name, directory):
    with tarfile.open(FIXTURE_DIRECTORY / name) as tar_file:
        tar_file.extractall(directory, filter="data")


def restore_fixture(name):
    """Restore the backup `name` into the test database, and return the stored files that it lacks."""
    with (FIXTURE_DIRECTORY / name).open("rb") as file:
        return restore_backup(file)


def read_restored_tables():
    """Return the rows of the test database by table label, without the audit entry that a restore adds."""
    tables = read_tables(build_backup())
    audit_entries = tables["workspace.auditentry"]
    tables["workspace.auditentry"] = [entry for entry in audit_entries if entry["action"] != "site.restored"]
    return tables
