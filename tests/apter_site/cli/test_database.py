"""The first start of a site, which creates the schema without replaying the migrations."""

import subprocess
import sys

import pytest

MISSING_PROJECT_COMMAND = ["export", "--project", "Nothing"]
MISSING_PROJECT_ERROR = "apter: There is no project named Nothing.\n"

KILL_DURING_SCHEMA_CREATION = """
import os
from django.db.migrations.recorder import MigrationRecorder
from apter_site.cli import main

MigrationRecorder.record_applied = lambda *_: os._exit(9)
main()
"""


@pytest.fixture
def database_path(site):
    return site.directory / "data" / "apter.sqlite3"


def test_commands_can_start_together_on_an_empty_database(site):
    processes = [site.start_command(*MISSING_PROJECT_COMMAND, stderr=subprocess.PIPE, text=True) for _ in range(3)]

    assert [process.communicate()[1] for process in processes] == [MISSING_PROJECT_ERROR] * 3


def test_a_start_that_was_killed_during_schema_creation_can_be_repeated(site):
    killed_command = [sys.executable, "-c", KILL_DURING_SCHEMA_CREATION, *MISSING_PROJECT_COMMAND]
    assert subprocess.run(killed_command, env=site.env, cwd=site.directory).returncode == 9

    assert site.run_command(*MISSING_PROJECT_COMMAND).stderr == MISSING_PROJECT_ERROR


@pytest.mark.parametrize("arguments", [MISSING_PROJECT_COMMAND, ["migrate"]])
def test_a_corrupt_database_gets_one_line(site, database_path, arguments):
    database_path.parent.mkdir()
    database_path.write_text("This is not a database. " * 100)

    result = site.run_command(*arguments)

    assert result.stderr == f"apter: Cannot open the database {database_path}: file is not a database\n"


def test_a_malformed_database_url_is_named(site):
    site.env["DATABASE_URL"] = "nonsense"
    assert "apter: DATABASE_URL is not a database URL" in site.run_command("migrate").stderr
