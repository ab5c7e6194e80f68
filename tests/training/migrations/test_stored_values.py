"""The migration of the JSON values that format 1 stored."""

import inspect
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection as database_connection
from django.db.migrations.state import ProjectState

from training.models import FailureStatisticsCache
from workspace.jobs.registry import JOB_KINDS


def apply_migration():
    """Apply the migration's row operations to the current tables."""
    state = ProjectState.from_apps(apps)
    schema_editor = SimpleNamespace(connection=database_connection)
    for operation in import_module("training.migrations.0004_stored_values").Migration.operations:
        operation.database_forwards("training", schema_editor, state, state)


def test_settings_of_runs_and_preflights_are_renamed(trainer, project):
    expected_config = trainer.run.config
    project.runs.update(settings=expected_config.to_api_dict())
    project.preflights.update(settings=expected_config.to_api_dict())
    apply_migration()
    assert project.runs.get().config == expected_config
    assert project.preflights.get().config == expected_config


def test_cached_statistics_are_rebuilt(trainer):
    trainer.run_step(1, cold=["Rest.", "Water."])
    expected_table = trainer.get_failure_table()
    FailureStatisticsCache.objects.update(statistics_json='{"tracks": {}}')
    apply_migration()
    assert trainer.get_failure_table() == expected_table


@pytest.mark.parametrize(
    ("kind", "old_payload"),
    [
        ("training.check", {"plan": 1}),
        ("training.run", {"number": 1}),
        ("training.score", {"number": 1, "key": "a"}),
        ("training.repair", {"number": 1, "repair": 2}),
        ("training.evaluate", {"id": 1}),
        ("training.outside", {"number": 1}),
    ],
)
def test_payload_keys_become_the_parameters_of_the_handler(project, kind, old_payload):
    job = project.jobs.create(kind=kind, payload=old_payload, required_role=JOB_KINDS[kind].role)
    apply_migration()
    job.refresh_from_db()
    _, *parameter_names = inspect.signature(JOB_KINDS[kind].handler).parameters
    assert job.payload == dict(zip(parameter_names, old_payload.values(), strict=True))
