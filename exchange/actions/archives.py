"""Imports a project archive as a new project, with new IDs for all its rows."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import IO, Any

from django.contrib.auth.hashers import make_password
from django.db import connection, transaction
from django.db.models import Model

from apter.errors import InvalidInputError
from exchange.archives.embedded_ids import EMBEDDED_ID_MAPPERS, IdMapper, map_connection_ids
from exchange.archives.tables import PROJECT_ARCHIVE_KIND, get_foreign_keys, get_project_lookups
from exchange.archives.zip_format import ArchiveReader, open_archive_reader
from training.models import Snapshot
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import create_project
from workspace.aggregate_cache import schedule_aggregate_refresh
from workspace.db import bulk
from workspace.models import Job, Project, User

ARCHIVED_JOB_KIND = "exchange.archived"
RESUMABLE_JOB_KIND = "training.run"


class _IdMap:
    """Maps one table's `archived_ids`, which are ascending, to `new_ids`. Arrays keep millions of IDs compact."""

    def __init__(self, archived_ids: Sequence[int], new_ids: Iterable[int]) -> None:
        self._archived_ids = archived_ids
        self._new_ids = array("q", new_ids)

    def get_new_id(self, archived_id: int) -> int | None:
        index = bisect_left(self._archived_ids, archived_id)
        if index < len(self._archived_ids) and self._archived_ids[index] == archived_id:
            return self._new_ids[index]
        return None


@transaction.atomic
def import_project_archive(file: IO[bytes], name: str, *, actor: User | None) -> Project:
    """Create a project from the archive in `file`, named `name` or, if that is empty, as in the archive."""
    child_models = [model for model in get_project_lookups() if model is not Project]
    with open_archive_reader(file, PROJECT_ARCHIVE_KIND, [Project, User, *child_models]) as reader:
        [project_record] = reader.read_records(Project)
        archived_project = Project(**project_record)
        project = create_project(name or archived_project.name, actor=actor)

        id_maps: dict[type[Model], _IdMap] = {
            Project: _IdMap([archived_project.id], [project.id]),
            User: _match_users(reader),
        }
        for model in child_models:
            archived_ids = array("q", (row[0] for row in reader.read_rows(model)))
            id_maps[model] = _IdMap(archived_ids, _reserve_ids(model, len(archived_ids)))

        def map_id(model: type[Model], archived_id: int) -> int:
            return id_maps[model].get_new_id(archived_id) or 0

        for model in child_models:
            _insert_table(reader, model, id_maps, map_id)
        project.default_connection_ids = map_connection_ids(archived_project.default_connection_ids, map_id)
        project.model_generated = archived_project.model_generated
        project.local_only = archived_project.local_only
        project.save()
        _disable_imported_jobs(project)
        _extract_snapshots(reader, map_id)
    schedule_aggregate_refresh(project)
    record_audit_entry(project, "project.imported", actor=actor, name=archived_project.name)
    return project


def _match_users(reader: ArchiveReader) -> _IdMap:
    """Match the archive's users by username, and create a deactivated account for each one that the site lacks."""
    archived_ids = []
    new_ids = []
    for record in reader.read_records(User):
        defaults = {"is_active": False, "password": make_password(None)}
        user, _ = User.objects.get_or_create(username=record["username"], defaults=defaults)
        archived_ids.append(record["id"])
        new_ids.append(user.id)
    return _IdMap(archived_ids, new_ids)


def _reserve_ids(model: type[Model], row_count: int) -> Iterable[int]:
    """Return `row_count` unused, ascending IDs for `model`. On SQLite, the transaction's write lock reserves them."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = %s", [table])
            [first_id] = cursor.fetchone()
            return range(first_id, first_id + row_count)
        cursor.execute(
            "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)", [table, row_count]
        )
        return array("q", (new_id for (new_id,) in cursor))


def _insert_table(
    reader: ArchiveReader, model: type[Model], id_maps: dict[type[Model], _IdMap], map_id: IdMapper
) -> None:
    """Insert the archive's rows of `model` with new IDs. A foreign key must refer to a row of the archive."""
    columns = reader.get_columns(model)
    key_targets = {"id": model} | {key.attname: key.related_model for key in get_foreign_keys(model)}
    key_columns = [(index, id_maps[key_targets[name]]) for index, name in enumerate(columns) if name in key_targets]
    embedded_id_columns = [
        (columns.index(field.attname), EMBEDDED_ID_MAPPERS[field])
        for field in model._meta.concrete_fields
        if field in EMBEDDED_ID_MAPPERS and field.attname in columns
    ]

    def replace_ids(row: list[Any]) -> list[Any]:
        for index, id_map in key_columns:
            archived_id = row[index]
            if archived_id is None:
                continue
            row[index] = id_map.get_new_id(archived_id)
            if row[index] is None:
                raise InvalidInputError(
                    f"The archive is damaged: {model._meta.label_lower}.{columns[index]} refers to the missing row "
                    f"{archived_id}."
                )
        for index, map_value in embedded_id_columns:
            if row[index]:
                row[index] = map_value(row[index], map_id)
        return row

    bulk.insert_rows(model, columns, map(replace_ids, reader.read_rows(model)))


def _disable_imported_jobs(project: Project) -> None:
    """Cancel the jobs of `project`, and prevent retries, since their payloads and URLs have the other site's IDs.

    A training run can still be resumed: its payload has only the run's number.
    """
    project.jobs.filter(state__in=Job.ACTIVE).update(state=Job.State.CANCELLED, lease=None)
    project.jobs.update(result_url="")
    project.jobs.exclude(kind=RESUMABLE_JOB_KIND).update(kind=ARCHIVED_JOB_KIND, payload={})


def _extract_snapshots(reader: ArchiveReader, map_id: IdMapper) -> None:
    """Store each snapshot's file under the storage name of its imported row."""
    reader.validate_stored_files()
    for record in reader.read_records(Snapshot):
        archived_snapshot = Snapshot(**record)
        snapshot = Snapshot.objects.get(id=map_id(Snapshot, archived_snapshot.id))
        reader.extract_stored_file(archived_snapshot.storage_name, snapshot.storage_name)
