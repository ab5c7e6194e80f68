"""The route that starts generations."""

import pytest

from tests.support.rubric_steps import CASE_WITHOUT_RUBRIC


@pytest.mark.parametrize(("body", "expected_auditor"), [({}, "other"), ({"auditor": None}, "scripted")])
def test_omitted_settings_repeat_the_last_generation(expert, project, connection, add_cases, body, expected_auditor):
    add_cases(CASE_WITHOUT_RUBRIC, {"id": "second", "prompt": "What else?"})
    other_connection = project.connections.create(name="other", model="strict", base_url=connection.base_url)
    first_body = {"writer": connection.id, "auditor": other_connection.id, "analysts": 3, "limit": 1}
    expert.call_api("POST", "generations", first_body)

    expert.call_api("POST", "generations", body)

    _, generation = project.generations.order_by("id")
    assert generation.config["analysts"] == 3
    assert generation.connection_ids_by_role["auditor"] == project.connections.get(name=expected_auditor).id


def test_empty_body_with_a_form_content_type_keeps_the_refiner(expert, project, connection, add_cases):
    add_cases(CASE_WITHOUT_RUBRIC)

    expert.client.generic("POST", "/api/projects/clinic/generations", CONTENT_TYPE="application/x-www-form-urlencoded")

    assert project.generations.get().config["refine"] is True
