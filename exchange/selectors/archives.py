"""Writes a project archive or a site backup to a file."""

from typing import IO

from django.db.models import Q

from exchange.archives.tables import (
    BACKUP_KIND,
    PROJECT_ARCHIVE_KIND,
    get_backup_models,
    get_foreign_keys,
    get_project_lookups,
    get_secret_columns,
)
from exchange.archives.zip_format import get_column_names, open_archive_writer
from exchange.models import Upload
from training.models import Snapshot
from workspace.db.queries import read_only_snapshot
from workspace.models import Project, User


def write_project_archive(project: Project, file: IO[bytes]) -> None:
    """Write `project` with its history to `file`, without members, tokens or API keys.

    Of each user that a row refers to, the archive has only the ID and the username.
    """
    with read_only_snapshot(), open_archive_writer(file, PROJECT_ARCHIVE_KIND) as writer:
        is_referenced_user = Q(pk__in=[])
        for model, lookup in get_project_lookups().items():
            rows = model._base_manager.filter(**{lookup: project.id})
            writer.write_table(rows, omitted_columns=get_secret_columns(model))
            for foreign_key in get_foreign_keys(model):
                if foreign_key.related_model is User:
                    is_referenced_user |= Q(id__in=rows.values(foreign_key.name))
        private_columns = set(get_column_names(User)) - {"id", "username"}
        writer.write_table(User.objects.filter(is_referenced_user), omitted_columns=private_columns)
        for snapshot in Snapshot.objects.filter(run__project=project):
            writer.write_stored_file(snapshot.storage_name)


def write_backup(file: IO[bytes]) -> list[str]:
    """Write a consistent copy of the running site to `file`, and return the names of missing stored files."""
    with read_only_snapshot(), open_archive_writer(file, BACKUP_KIND) as writer:
        for model in get_backup_models():
            writer.write_table(model._base_manager.all())
        return [name for name in get_stored_file_names() if not writer.write_stored_file(name)]


def get_stored_file_names() -> list[str]:
    """Return the storage name of every snapshot and uploaded file."""
    snapshot_names = [snapshot.storage_name for snapshot in Snapshot.objects.all()]
    upload_names = Upload.objects.exclude(stored_name="").values_list("stored_name", flat=True)
    return [*snapshot_names, *upload_names]
