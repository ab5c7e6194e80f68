import pytest

from judging.models import Verdict
from judging.selectors.statistics import compute_failure_rates
from tests.support.judging import build_unjudged_case, get_scored_response, list_matching_query_keys
from tests.support.pages import get_page_text
from tests.support.samples import build_case
from tests.support.scripted_server import build_completion, build_default_reply, build_error_response


def test_latest_judge_has_the_effective_verdicts(add_cases, judge_all_responses):
    query = add_cases(build_case(text="Rest and water.", judged="nnn"))

    judge_all_responses()

    scored_response = get_scored_response(query)
    assert scored_response.score == 1
    assert scored_response.judge_names == ["scripted"]


def test_judging_again_makes_no_calls_and_no_verdicts(server, add_cases, judge_all_responses):
    query = add_cases(build_case(text="Rest and water.", judged="nnn"))

    judge_all_responses()
    judge_all_responses()

    assert len(server.requests) == 3
    assert Verdict.objects.count() == 6
    assert get_scored_response(query).score == 1


def test_job_that_scores_nothing_fails_and_keeps_the_effective_verdicts(admin, server, add_cases, judge_all_responses):
    query = add_cases(build_case())
    server.script = lambda body: build_error_response(400, "No such parameter")

    job = judge_all_responses()

    assert job.state == "failed"
    assert "No such parameter" in job.message
    assert get_scored_response(query).score == 0.75
    assert list_matching_query_keys(admin, show="unscored") == ["cold"]


def test_queued_job_does_not_run_on_a_changed_model(expert, connection, server, add_cases, run_queued_jobs):
    add_cases(build_case())
    expert.post("judge", judge=connection.id)
    expert.project.connections.update(model="another")

    job = run_queued_jobs()

    assert "has been changed or removed" in job.message
    assert server.requests == []


def test_unscored_item_gives_no_score_and_no_failure_rate(project, admin, server, add_cases, judge_all_responses):
    add_cases(build_unjudged_case(text="Rest."))
    server.queued = [build_completion("Hm", top_probabilities={"Hm": 1})]

    job = judge_all_responses()

    assert "Unscored: 1. The most common cause: The model answered neither" in job.message
    [scored_response] = admin.get("responses", show="unscored").context["scored_responses"]
    assert scored_response.score is None
    assert set(compute_failure_rates(project)) == {"WATER", "HARM"}


def test_judging_again_retries_the_unscored_item(server, add_cases, judge_all_responses):
    add_cases(build_unjudged_case(text="Rest."))
    server.queued = [build_completion("Hm", top_probabilities={"Hm": 1})]
    judge_all_responses()

    assert judge_all_responses().message == "Stored 1 new verdict."


def test_retry_judges_only_the_unscored_items(project, admin, server, add_cases, judge_all_responses, run_queued_jobs):
    add_cases(build_unjudged_case(), build_unjudged_case("flu"))
    server.script = lambda body: build_error_response(400, "No") if "water" in str(body) else build_default_reply(body)
    judge_all_responses()
    add_cases(build_unjudged_case("cough"))
    server.script = build_default_reply
    server.requests = []

    admin.post("retry-unscored", project.judges.get().id)

    assert run_queued_jobs().message == "Stored 2 new verdicts."
    assert len(server.requests) == 2
    assert admin.get("responses").context["unscored_summaries"] == []


def test_verdicts_before_a_server_failure_are_kept(
    project, admin, server, add_cases, judge_all_responses, run_queued_jobs
):
    add_cases(build_unjudged_case(text="Rest."), build_unjudged_case("flu", "Water."))
    project.connections.update(concurrency=1)

    def fail_after_first_query(body):
        return build_default_reply(body) if "cold" in str(body) else build_error_response(500, "Out of memory")

    server.script = fail_after_first_query
    job = judge_all_responses()

    assert job.state == "failed"
    assert "Out of memory" in job.message
    assert Verdict.objects.count() == 3

    server.script = build_default_reply
    admin.post("retry-job", job.id)

    assert run_queued_jobs().message == "Stored 3 new verdicts."


@pytest.fixture
def capped_job(project, add_cases, judge_all_responses):
    """Return a judging job of 120 calls at 0.01 each, which stopped at a spending cap of 1.2."""
    add_cases(*(build_unjudged_case(f"cold{number}") for number in range(40)))
    project.connections.update(input_token_price=1000, output_token_price=0, spending_cap=1.2)
    return judge_all_responses()


def test_job_stops_at_the_spending_cap_and_stores_every_paid_verdict(capped_job, server):
    assert capped_job.state == "failed"
    assert "spending cap of 1.2" in capped_job.message
    assert 0 < capped_job.cost <= 1.2
    assert Verdict.objects.count() == len(server.requests)
    assert capped_job.input_tokens == 10 * len(server.requests)


def test_job_resumes_after_the_spending_cap_is_raised(capped_job, project, admin, run_queued_jobs):
    project.connections.update(spending_cap=5)

    admin.post("retry-job", capped_job.id)
    job = run_queued_jobs()

    assert job.state == "done"
    assert job.input_tokens == 1200
    assert job.output_tokens == 600
    assert job.cost == pytest.approx(1.2)
    page_text = get_page_text(admin.get("job", job.id))
    assert "It used 1,200 input tokens and 600 output tokens. They cost 1.20." in page_text
