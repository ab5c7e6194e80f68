"""The migration state that an archive records, and the migrations that follow it."""

from collections.abc import Collection
from functools import cache

from django.apps import apps
from django.db.migrations import Migration
from django.db.migrations.graph import MigrationGraph
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState

from apter.errors import InvalidInputError
from exchange.archives.tables import DJANGO_APP_LABELS

MigrationKey = tuple[str, str]
"""An app label and the name of one of its migrations."""

FORMAT_1_MIGRATIONS: tuple[MigrationKey, ...] = (
    ("annotation", "0002_initial"),
    ("criteria", "0002_initial"),
    ("exchange", "0002_initial"),
    ("judging", "0002_initial"),
    ("rubrics", "0002_initial"),
    ("training", "0002_initial"),
    ("workspace", "0001_initial"),
)
"""The migration state of every archive of format 1, whose manifest records none."""


class _PackageMigrationLoader(MigrationLoader):
    """Loads each app's own migrations, even where `MIGRATION_MODULES` disables them, as it does in tests."""

    @classmethod
    def migrations_module(cls, app_label: str) -> tuple[str, bool]:
        return f"{apps.get_app_config(app_label).name}.migrations", False


@cache
def load_migration_graph() -> MigrationGraph:
    return _PackageMigrationLoader(connection=None).graph


def get_latest_migrations() -> list[MigrationKey]:
    """Return the last migration of each of the product's apps."""
    leaves = load_migration_graph().leaf_nodes()
    return [(app_label, name) for app_label, name in leaves if app_label not in DJANGO_APP_LABELS]


def build_migration_state(applied_migrations: Collection[MigrationKey]) -> ProjectState:
    """Build the models as they were after `applied_migrations`, or raise if one of these is unknown."""
    graph = load_migration_graph()
    for app_label, name in applied_migrations:
        if (app_label, name) not in graph.nodes:
            raise InvalidInputError(
                f"The archive needs the migration {app_label}.{name}, from a later version of APTER. "
                "Upgrade this installation first."
            )
    return graph.make_state(nodes=list(applied_migrations))


def get_pending_migrations(applied_migrations: Collection[MigrationKey]) -> list[Migration]:
    """Return the product's migrations that follow `applied_migrations`, in the order in which they run."""
    graph = load_migration_graph()
    applied_keys = {key for leaf in applied_migrations for key in graph.forwards_plan(leaf)}
    ordered_keys = dict.fromkeys(key for leaf in get_latest_migrations() for key in graph.forwards_plan(leaf))
    migrations = [graph.nodes[key] for key in ordered_keys if key not in applied_keys]
    return [migration for migration in migrations if migration and migration.app_label not in DJANGO_APP_LABELS]
