"""Which tables and columns go into a project archive and into a site backup."""

from functools import cache

from django.apps import apps
from django.db.models import ForeignKey, Model

from annotation.models import Assignment, LexicalOverlap, ReviewPriority
from exchange.models import Upload
from training.models import FailureStatisticsCache, RolloutBatch, Run
from workspace.models import (
    AggregateCacheEntry,
    ConcurrencyAllocation,
    Connection,
    Invitation,
    LoginAttempt,
    Membership,
    Project,
    Token,
    WorkerHeartbeat,
)

PROJECT_ARCHIVE_KIND = "project"
BACKUP_KIND = "site"
DJANGO_APP_LABELS = ("auth", "contenttypes", "sessions")

EXCLUDED_FROM_BACKUP: frozenset[type[Model]] = frozenset({LoginAttempt, WorkerHeartbeat})
EXCLUDED_FROM_PROJECT_ARCHIVE: frozenset[type[Model]] = frozenset(
    {
        # Access to the project.
        *(Assignment, Invitation, Membership, Token),
        # Work in progress.
        *(ConcurrencyAllocation, RolloutBatch, Upload),
        # Caches.
        *(AggregateCacheEntry, FailureStatisticsCache, LexicalOverlap, ReviewPriority),
    }
)
SECRET_FIELDS = (Connection._meta.get_field("api_key"), Run._meta.get_field("token_hash"))
"""The fields that a project archive omits. A backup has them."""


def get_backup_models() -> list[type[Model]]:
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label not in DJANGO_APP_LABELS and model not in EXCLUDED_FROM_BACKUP
    ]


@cache
def get_project_lookups(include_excluded: bool = False) -> dict[type[Model], str]:
    """Return each model whose rows belong to a project, with the shortest ORM lookup from it to the project's ID.

    The models in `EXCLUDED_FROM_PROJECT_ARCHIVE` are left out, unless `include_excluded` is true.
    """
    models = [
        model
        for model in apps.get_models(include_auto_created=True)
        if include_excluded or model not in EXCLUDED_FROM_PROJECT_ARCHIVE
    ]
    lookups: dict[type[Model], str] = {Project: "id"}
    while child_lookups := _find_child_lookups(models, lookups):
        lookups.update(child_lookups)
    return lookups


def get_foreign_keys(model: type[Model]) -> list[ForeignKey]:
    return [field for field in model._meta.concrete_fields if isinstance(field, ForeignKey)]


def get_secret_columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if field in SECRET_FIELDS]


def _find_child_lookups(models: list[type[Model]], parent_lookups: dict[type[Model], str]) -> dict[type[Model], str]:
    """Return a lookup for each further one of `models` that has a foreign key to a model in `parent_lookups`."""
    child_lookups = {}
    for model in models:
        if model in parent_lookups:
            continue
        for foreign_key in get_foreign_keys(model):
            parent = foreign_key.related_model
            # A lookup through a nullable key would miss rows. A row whose project is null belongs to the site.
            reaches_all_rows = not foreign_key.null or parent is Project
            if parent in parent_lookups and reaches_all_rows:
                child_lookups[model] = f"{foreign_key.name}__{parent_lookups[parent]}"
                break
    return child_lookups
