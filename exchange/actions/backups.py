"""Restores a site backup into an empty SQLite or PostgreSQL database."""

from typing import IO

from django.core.management.color import no_style
from django.db import connection, transaction

from apter.errors import InvalidInputError
from exchange.archives.tables import BACKUP_KIND, get_backup_models
from exchange.archives.zip_format import open_archive_reader
from exchange.selectors.archives import get_stored_file_names
from workspace.actions.audit import record_audit_entry
from workspace.db import bulk
from workspace.models import Invitation, Project, User


def restore_backup(file: IO[bytes]) -> list[str]:
    """Restore the backup in `file`, from this or any earlier release, and return the stored files that it lacks.

    It runs in one transaction. Jobs that were running are queued again once a worker finds their leases expired.
    """
    models = get_backup_models()
    with open_archive_reader(file, BACKUP_KIND, models) as reader, transaction.atomic():
        if User.objects.exists() or Project.objects.exists():
            raise InvalidInputError("This site has accounts or projects already. Restore into a new database.")
        # A new site has the invitation for its first admin.
        Invitation.objects.all().delete()
        for model in models:
            bulk.insert_rows(model, reader.get_columns(model), reader.read_rows(model))
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
        # Foreign keys are otherwise checked on commit, after the files have been extracted.
        connection.check_constraints()
        reader.validate_stored_files()
        missing_names = [name for name in get_stored_file_names() if not reader.extract_stored_file(name, name)]
        record_audit_entry(None, "site.restored", actor=None)
    bulk.refresh_planner_statistics()
    return missing_names
