"""Importing the first release's project archive."""

from django.core.management.color import no_style
from django.db import connection, transaction

from exchange.actions.archives import import_project_archive
from exchange.archives.tables import get_backup_models
from tests.support.format_1 import FIXTURE_DIRECTORY, read_restored_tables, restore_fixture

GENERATED_COLUMNS = {
    "training.run": ["uuid"],
    "training.snapshot": ["uuid"],
    "workspace.auditentry": ["created_at"],
    "workspace.project": ["created_at"],
    "workspace.user": ["date_joined", "password"],
}
"""An import fills these with the time or with random values, in some or all rows."""


def reset_sequences():
    """Make the IDs of the empty test database start at 1, as on the site where the release imported the archive."""
    sequences = [{"table": model._meta.db_table, "column": "id"} for model in get_backup_models()]
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_by_name_sql(no_style(), sequences):
            cursor.execute(statement)


def read_comparable_tables():
    tables = read_restored_tables()
    for label, columns in GENERATED_COLUMNS.items():
        for row in tables[label]:
            row.update(dict.fromkeys(columns))
    return tables


def test_the_import_gives_the_same_rows_as_the_releases_own_import(db):
    with transaction.atomic():
        restore_fixture("backup_after_import.zip")
        expected_tables = read_comparable_tables()
        transaction.set_rollback(True)

    reset_sequences()
    with (FIXTURE_DIRECTORY / "project_archive.zip").open("rb") as file:
        import_project_archive(file, "Copy", actor=None)

    for label, rows in read_comparable_tables().items():
        assert rows == expected_tables[label], label
