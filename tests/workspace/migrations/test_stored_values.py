"""The migration of the JSON values that format 1 stored."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection as database_connection
from django.db.migrations.state import ProjectState
from django.utils import timezone

from apter.backends.base import ModelCapabilities
from workspace.aggregate_cache import REFRESH_JOB_KIND
from workspace.jobs.queue import enqueue_job
from workspace.models import AggregateCacheEntry

OLD_AGGREGATE_NAME = "judging.totals.failure_rates"


def apply_migration():
    """Apply the migration's row operations to the current tables."""
    state = ProjectState.from_apps(apps)
    schema_editor = SimpleNamespace(connection=database_connection)
    for operation in import_module("workspace.migrations.0003_stored_values").Migration.operations:
        operation.database_forwards("workspace", schema_editor, state, state)


def test_capabilities_are_renamed(project):
    old_capabilities = {"rejects": ["seed"], "schemas": False, "thinks": True, "counts_tokens": False, "context": 512}
    project.connections.create(name="old", model="old", capabilities=old_capabilities)
    apply_migration()
    assert project.connections.get().spec.capabilities == ModelCapabilities(
        unsupported_parameters=["seed"],
        supports_json_schema=False,
        is_reasoning_model=True,
        reports_token_usage=False,
        context_length=512,
    )


def test_no_cache_entry_or_refresh_job_keeps_an_old_aggregate_name(project):
    now = timezone.now()
    AggregateCacheEntry.objects.create(
        project=project, name=OLD_AGGREGATE_NAME, value="{}", computed_at=now, expires_at=now
    )
    job = enqueue_job(project, REFRESH_JOB_KIND, {"name": OLD_AGGREGATE_NAME, "argument": ""}, actor=None)
    apply_migration()
    job.refresh_from_db()
    assert not AggregateCacheEntry.objects.exists()
    assert job.payload == {}
