"""Running generations against the scripted model server."""

import pytest

from rubrics.models import Stage
from rubrics.selectors.queries import count_queries_by_state
from tests.support.rubric_steps import (
    CASE_WITHOUT_RUBRIC,
    get_item_rows,
    submit_decision,
    submit_generation_form,
    submit_rubric_form,
)
from tests.support.samples import build_case
from tests.support.scripted_server import build_completion, build_default_reply, build_error_response


def build_script(trigger_text, reply):
    """Build a server script that answers requests containing `trigger_text` with `reply`."""
    return lambda body: reply if trigger_text in str(body) else build_default_reply(body)


def set_auditor_prompt(expert, text):
    expert.client.post(expert.build_url("prompts") + "?role=auditor", {"text": text})


def test_generated_items_have_their_criteria(expert, connection, add_cases, run_queued_jobs):
    query = add_cases(CASE_WITHOUT_RUBRIC, build_case())
    submit_generation_form(expert, connection)

    job = run_queued_jobs()

    assert job.message == "Generated 1 rubric."
    assert get_item_rows(query) == [
        ("States plainly the need for rest.", 2, "REST"),
        ("States the need for water.", 2, "WATER"),
    ]


def test_generated_rubric_is_a_draft_until_it_is_approved(expert, project, connection, add_cases, run_queued_jobs):
    query = add_cases(CASE_WITHOUT_RUBRIC, build_case())
    submit_generation_form(expert, connection)
    run_queued_jobs()
    assert count_queries_by_state(project)["draft"] == 1

    query.refresh_from_db()
    submit_decision(expert, query, "approve")

    assert count_queries_by_state(project)["calibrated"] == 2


def test_failed_query_does_not_stop_the_others_and_can_be_retried(
    expert, connection, server, add_cases, run_queued_jobs
):
    add_cases({"id": "good", "prompt": "Good?"}, {"id": "bad", "prompt": "Bad?"})
    server.script = build_script("Bad?", build_completion("Nonsense"))
    submit_generation_form(expert, connection)

    job = run_queued_jobs()

    assert job.state == "failed"
    assert job.message.startswith("Generated 1 rubric. 1 query failed. The first error: The router ")

    server.script = build_default_reply
    expert.post("retry-job", job.id)

    assert run_queued_jobs().message == "Generated 2 rubrics."


def test_retry_does_not_repeat_successful_stages(expert, connection, server, add_cases, run_queued_jobs):
    add_cases(CASE_WITHOUT_RUBRIC)
    server.script = build_script("Audit a rubric", build_error_response(401, "Expired"))
    submit_generation_form(expert, connection)
    expert.post("retry-job", run_queued_jobs().id)
    server.script = build_default_reply
    server.requests = []

    job = run_queued_jobs()

    assert job.state == "done"
    assert len(server.requests) == 2


def test_concurrent_edit_is_not_overwritten(expert, connection, add_cases, run_queued_jobs):
    query = add_cases(CASE_WITHOUT_RUBRIC)
    submit_generation_form(expert, connection)
    submit_rubric_form(expert, query, [{"text": "By an expert."}])

    run_queued_jobs()

    assert get_item_rows(query) == [("By an expert.", 1, "")]


def test_concurrently_approved_rubric_is_not_replaced(expert, connection, add_cases, run_queued_jobs):
    query = add_cases(build_case(status="draft"))
    submit_generation_form(expert, connection, which="missing rejected draft")
    submit_decision(expert, query, "approve")

    job = run_queued_jobs()

    assert job.message == "Generated 0 rubrics."
    assert query.versions.count() == 1


def test_role_can_use_its_own_model(expert, project, connection, add_cases, run_queued_jobs):
    add_cases(CASE_WITHOUT_RUBRIC)
    auditor_connection = project.connections.create(name="other", model="strict", base_url=connection.base_url)
    submit_generation_form(expert, connection, auditor=auditor_connection.id)

    run_queued_jobs()

    assert list(Stage.objects.values_list("role", "model")) == [
        ("router", "scripted"),
        ("analyst", "scripted"),
        ("analyst", "scripted"),
        ("consolidator", "scripted"),
        ("auditor", "strict"),
        ("refiner", "scripted"),
    ]


def test_job_uses_the_prompt_version_from_its_start(expert, connection, add_cases, run_queued_jobs):
    add_cases(CASE_WITHOUT_RUBRIC)
    set_auditor_prompt(expert, "Be kind.")
    set_auditor_prompt(expert, "Audit {{ harshly }}.")
    submit_generation_form(expert, connection)
    set_auditor_prompt(expert, "Too late for this job.")

    run_queued_jobs()

    assert Stage.objects.get(role="auditor").prompt.startswith("Audit {{ harshly }}.")
    prompt_versions = expert.get("prompts", role="auditor").context["versions"]
    assert [version.number for version in prompt_versions] == [3, 2, 1]


@pytest.mark.parametrize(("criterion_weight", "expected_weights"), [(1, [-5, 2]), (-1, [-5, -2])])
def test_rewritten_items_keep_their_signs_unless_the_criterion_changed_sign(
    expert, project, connection, server, add_cases, run_queued_jobs, criterion_weight, expected_weights
):
    rubric = [{"text": f"Says {weight}.", "weight": weight, "criterion": "REST"} for weight in (-5, 2)]
    query = add_cases(build_case(rubric=rubric, responses=[]))
    project.nodes.filter(code="REST").update(definition="Bed rest.", weight=criterion_weight)
    expert.post("publish")
    expert.post("refresh-items")

    run_queued_jobs()

    assert [row.weight for row in get_item_rows(query)] == expected_weights
    penalty_requests = [request for request in server.requests if "costs points" in str(request)]
    penalty_weights = [weight for weight in expected_weights if weight < 0]
    assert len(penalty_requests) == len(penalty_weights)
