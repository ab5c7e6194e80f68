"""Restoring a backup of the current release. tests/exchange/format_1 has those of the first one."""

import pytest
from django.db import transaction

from apter.errors import InvalidInputError
from exchange.actions.backups import restore_backup
from tests.support.archives import build_backup
from tests.support.format_1 import read_restored_tables, restore_fixture


def test_a_backup_restores_to_the_same_rows(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    with transaction.atomic():
        restore_fixture("backup.zip")
        expected_tables = read_restored_tables()
        backup = build_backup()
        transaction.set_rollback(True)
    restore_backup(backup)
    assert read_restored_tables() == expected_tables


def test_a_site_with_a_project_refuses_a_restore(project):
    with pytest.raises(InvalidInputError, match="Restore into a new database"):
        restore_backup(build_backup())
