"""The OpenAPI schema against the released one, and against the API's real responses."""

import json
from pathlib import Path

import pytest
import schemathesis
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.core.control import SkipTest
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.support.openapi import find_incompatibilities
from workspace.actions.tokens import issue_token
from workspace.models import Role

RELEASED_SCHEMA_PATH = Path(__file__).parents[2] / "fixtures" / "format_1" / "openapi.json"
OBJECT_NAMES_BY_COLLECTION = {
    "queries": "query",
    "spot-checks": "spot_check",
    "models": "connection",
    "trials": "preview",
    "targets": "generation_task",
    "plans": "preflight",
}


def test_a_client_of_the_released_schema_still_works(client):
    released_schema = json.loads(RELEASED_SCHEMA_PATH.read_text())
    current_schema = client.get("/api/openapi.json").json()
    assert list(find_incompatibilities(released_schema, current_schema)) == []


def test_a_removed_field_counts_as_an_incompatibility():
    released_schema = json.loads(RELEASED_SCHEMA_PATH.read_text())
    changed_schema = json.loads(RELEASED_SCHEMA_PATH.read_text())
    del changed_schema["components"]["schemas"]["Member"]["properties"]["username"]

    messages = list(find_incompatibilities(released_schema, changed_schema))

    assert "GET /api/projects/*/members: response200.results[].username is missing" in messages


def test_the_schema_is_valid_and_generated_without_warnings(tmp_path):
    schema_path = tmp_path / "schema.yaml"
    call_command("spectacular", "--validate", "--fail-on-warn", file=schema_path)
    assert "/api/projects/{slug}/cases" in schema_path.read_text()


def get_real_path_parameters(path, project, object_ids):
    """Return a value for each parameter of `path` that names an existing object."""
    collection = path.removeprefix("/api/projects/{slug}/").partition("/")[0]
    object_name = OBJECT_NAMES_BY_COLLECTION.get(collection, collection.removesuffix("s"))
    return {
        "slug": project.slug,
        "id": object_ids.get(object_name, object_ids["run"]),
        "number": 2 if "batches" in path else 1,
        "code": object_ids["mode"],
    }


def fuzz_operation(operation, generation_mode, path_parameters, headers):
    @given(operation.as_strategy(generation_mode=generation_mode))
    @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    def check_request(case):
        case.path_parameters = {name: path_parameters.get(name, value) for name, value in case.path_parameters.items()}
        with transaction.atomic():
            case.call_and_validate(headers=headers, checks=[not_a_server_error, response_schema_conformance])
            transaction.set_rollback(True)

    check_request()


@pytest.mark.fuzz
def test_schemathesis_finds_no_server_error_and_no_response_outside_the_schema(project, object_ids, admin):
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    schema = schemathesis.openapi.from_wsgi("/api/openapi.json", get_wsgi_application())
    secret = issue_token(project, "test", Role.ADMIN, actor=admin.user)
    headers = {"Authorization": f"Bearer {secret}", "Accept-Encoding": "identity"}

    failures = []
    for result in schema.get_all_operations():
        operation = result.ok()
        path_parameters = get_real_path_parameters(operation.path, project, object_ids)
        for generation_mode in schemathesis.GenerationMode:
            try:
                fuzz_operation(operation, generation_mode, path_parameters, headers)
            except (Unsatisfiable, SkipTest):
                continue
            except BaseException as error:
                failures.append(f"{operation.label}: {error!r} {getattr(error, 'exceptions', '')}"[:600])

    assert not failures, "\n".join(failures)
