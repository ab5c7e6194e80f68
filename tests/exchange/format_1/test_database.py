"""Migrating the first release's database, of the same vendor as the test database."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext

import psycopg
import pytest
from django.db import connection

from tests.support.archives import read_tables
from tests.support.format_1 import extract_fixture, read_compressed_fixture, read_restored_tables
from tests.support.site import REPOSITORY_ROOT, create_temporary_database

# The migration is slow, so both tests run in one process and share it.
pytestmark = pytest.mark.xdist_group("released_database")


def create_empty_database():
    """Return a context that gives a DATABASE_URL. On SQLite it is empty, which selects the data directory's file."""
    return nullcontext("") if connection.vendor == "sqlite" else create_temporary_database()


def build_environment(data_directory, database_url):
    return os.environ | {
        "APTER_DATA_DIR": str(data_directory),
        "DATABASE_URL": database_url,
        "DJANGO_SETTINGS_MODULE": "apter_site.settings",
    }


def run_module(environment, module, *arguments):
    command = [sys.executable, "-m", module, *arguments]
    process = subprocess.run(command, env=environment, cwd=REPOSITORY_ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def migrated_environment(tmp_path_factory):
    """The environment of the release's site, after its database has been migrated."""
    site_directory = tmp_path_factory.mktemp("released")
    extract_fixture("data_directory.tar.xz", site_directory)
    with create_empty_database() as database_url:
        environment = build_environment(site_directory / "data", database_url)
        if database_url:
            with psycopg.connect(database_url) as database:
                database.execute(read_compressed_fixture("postgresql.sql.xz"))
            run_module(environment, "apter_site", "migrate")
        else:
            # Any command that opens an SQLite database migrates it.
            run_module(environment, "apter_site", "export", "--project", "clinic")
        yield environment


def test_migrating_the_database_gives_the_same_rows_as_restoring_its_backup(clinic, migrated_environment, tmp_path):
    """Django's migrations and the archive reader's upgrade are separate implementations, so each checks the other."""
    run_module(migrated_environment, "apter_site", "backup", str(tmp_path / "migrated.zip"))

    migrated_tables = read_tables(tmp_path / "migrated.zip")
    restored_tables = read_restored_tables()
    assert migrated_tables.keys() == restored_tables.keys()
    for label, rows in restored_tables.items():
        assert migrated_tables[label] == rows, label


def test_a_new_database_has_the_same_schema_as_a_migrated_one(migrated_environment, tmp_path):
    with create_empty_database() as database_url:
        new_environment = build_environment(tmp_path / "new", database_url)
        run_module(new_environment, "apter_site", "migrate")
        new_schema = json.loads(run_module(new_environment, "tests.support.database_schema"))

    assert json.loads(run_module(migrated_environment, "tests.support.database_schema")) == new_schema
