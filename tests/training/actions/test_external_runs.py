"""Runs that a user's own trainer drives through the project API."""

import pytest

from tests.support.pages import get_page_text
from tests.support.review_queue import fetch_assigned_reviews
from tests.support.samples import build_case
from tests.support.scripted_server import build_default_reply, build_error_response

RUN_PARAMS = {"name": "mine", "steps": 1, "rollouts_per_step": 2}


@pytest.fixture
def submit_batch(project, connection, add_cases, admin, run_queued_jobs):
    """Start external run 1, and return a function that submits a batch and returns its state or the error.

    A rollout is a dict, or a text for the query `cold`.
    """
    add_cases(
        build_case(responses=[]),
        build_case("flu", responses=[]),
        build_case("held", split="test"),
        build_case("draft", status="draft"),
    )
    admin.call_api("POST", "runs/outside", RUN_PARAMS)

    def submit_and_score(batch_key, *rollouts, **fields):
        path = f"runs/1/batches/{batch_key}"
        records = [{"query": "cold", "text": rollout} if isinstance(rollout, str) else rollout for rollout in rollouts]
        response = admin.call_api("PUT", path, {"rollouts": records} | fields)
        run_queued_jobs()
        if response.status_code != 200:
            return response.json()
        return admin.call_api("GET", path).json()

    return submit_and_score


def get_step_rows(project):
    return list(project.runs.get().steps.values_list("number", "rollout_count", "mean_reward"))


def build_prompt_rollout(illness):
    prompt = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": f"What helps with a {illness}?"}]
    return {"prompt": prompt, "text": "Rest."}


@pytest.mark.usefixtures("submit_batch")
def test_same_name_joins_the_existing_run(admin, project):
    assert admin.call_api("POST", "runs/outside", RUN_PARAMS).json()["number"] == 1
    assert project.runs.count() == 1


@pytest.mark.usefixtures("connection")
def test_unknown_judge_choice_is_rejected(admin):
    response = admin.call_api("POST", "runs/outside", RUN_PARAMS | {"judge": "judge-0"})

    assert response.status_code == 400
    assert response.json()["detail"].startswith("The project has no judge judge-0.")


def test_single_rollouts_are_grouped_into_steps_and_a_repeated_key_counts_once(submit_batch, project):
    for key, text in [("a", "Rest."), ("a", "Rest."), ("b", "Rest."), ("c", "Water."), ("d", "Water."), ("e", "No.")]:
        submit_batch(key, text)
    assert get_step_rows(project) == [(1, 2, 0.75), (2, 2, 0.25)]


def test_finishing_records_the_partial_step(submit_batch, project, admin):
    for key, text in [("a", "Rest."), ("b", "Rest."), ("c", "No.")]:
        submit_batch(key, text)
    admin.post("finish-run", 1)
    assert get_step_rows(project) == [(1, 2, 0.75), (2, 1, 0)]
    assert project.runs.get().job.state == "done"


def test_rollouts_reach_the_dashboard_and_the_review_queue(submit_batch, admin):
    submit_batch("a", "Rest.", "Water.")
    assert "Advises rest" in get_page_text(admin.get("dashboard"))
    assert fetch_assigned_reviews(admin)[0].task.response.rollout


def test_named_step_replaces_later_ones(submit_batch, project):
    for key, step_number in [("a", 1), ("b", 2), ("c", 3), ("d", 2)]:
        submit_batch(key, "Rest.", step=step_number)
    assert get_step_rows(project) == [(1, 1, 0.75), (2, 1, 0.75)]


def test_held_out_query_is_scored_but_not_counted(submit_batch, project):
    state = submit_batch("a", {"query": "held", "text": "Water."}, step=1)
    assert state["results"][0]["score"] == 0.25
    assert get_step_rows(project) == []


def test_prompt_identifies_its_query_despite_a_system_message(submit_batch):
    assert submit_batch("a", build_prompt_rollout("flu"))["results"][0]["score"] == 0.75


def test_prompt_of_an_uncalibrated_query_is_rejected(submit_batch):
    assert "had no calibrated rubric" in submit_batch("a", build_prompt_rollout("draft"))["detail"]


def test_neutral_score_of_an_unscored_rollout_is_the_mean_of_its_query(submit_batch, server):
    server.script = lambda body: build_error_response(400, "No") if "Odd" in str(body) else build_default_reply(body)
    result = submit_batch("a", "Rest.", "Water.", "Odd")["results"][2]
    assert result["score"] is None
    assert result["neutral"] == 0.5


def test_resubmitting_a_failed_batch_retries_it(submit_batch, server):
    server.script = lambda body: build_error_response(401, "Expired")
    assert "Expired" in submit_batch("a", "Sleep.")["error"]
    server.script = build_default_reply
    assert submit_batch("a", "Sleep.")["results"][0]["score"] == 0


def test_cancelled_run_rejects_batches(submit_batch, admin, project):
    admin.post("cancel-job", project.runs.get().job_id)
    assert "has been cancelled" in submit_batch("a", "Rest.")["detail"]


def test_batch_that_completes_an_unscored_step_reports_an_error(submit_batch, server):
    server.script = lambda body: build_error_response(400, "Too odd")
    assert not submit_batch("a", "One")["error"]
    assert "scored none" in submit_batch("b", "Two")["error"]


def test_malformed_batch_key_is_rejected(submit_batch):
    assert submit_batch("a.b", "Rest.")["detail"].startswith("key: ")
