"""Opens the site's database for a command, and brings its schema up to date."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command, execute_from_command_line
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from apter.errors import ApterError


def open_database(migrate_shared: bool = False) -> None:
    """Set Django up, and migrate an embedded database. A shared one is migrated only if `migrate_shared`."""
    django.setup()
    with _lock_schema():
        executor = _load_migrations()
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if not (migrate_shared or settings.EMBEDDED_DATABASE):
            raise ApterError("The database is not up to date. Run `apter migrate`.")
        if _is_database_empty():
            _create_schema(executor)
        else:
            call_command("migrate", verbosity=0)


def run_django_command(arguments: list[str]) -> None:
    """Run one of Django's own commands. A plain `migrate` takes the fast path for an empty database."""
    if arguments[1:] != ["migrate"]:
        execute_from_command_line(arguments)
        return
    django.setup()
    with _lock_schema():
        executor = _load_migrations()
        if _is_database_empty():
            _create_schema(executor)
        execute_from_command_line(arguments)


@contextmanager
def _lock_schema() -> Iterator[None]:
    """Hold an exclusive lock on the data directory, so that of several commands that start together, one migrates.

    The operating system releases the lock if the process is killed.
    """
    descriptor = os.open(settings.DATA_DIR, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _load_migrations() -> MigrationExecutor:
    """Connect to the database, and return an executor that knows which migrations it has applied."""
    try:
        return MigrationExecutor(connection)
    except DatabaseError as error:
        cause = " ".join(str(error).split())
        raise ApterError(f"Cannot open the database {connection.settings_dict['NAME']}: {cause}") from None


def _is_database_empty() -> bool:
    return not connection.introspection.table_names()


def _create_schema(executor: MigrationExecutor) -> None:
    """Create the current models' tables in an empty database, and record all migrations of `executor` as applied.

    Replaying the migrations gives the same schema, but takes ten times as long.
    """
    # One transaction, so that an interrupted start leaves the database empty.
    with connection.schema_editor() as schema_editor:
        schema_editor.create_model(executor.recorder.Migration)
        for model in apps.get_models():
            schema_editor.create_model(model)
        for app_label, migration_name in executor.loader.graph.nodes:
            executor.recorder.record_applied(app_label, migration_name)
