import pytest

from judging.models import Verdict
from judging.selectors.aggregates import VerdictCounts
from tests.support.judging import build_unjudged_case, get_scored_response, list_matching_query_keys
from tests.support.pages import get_page_text
from tests.support.scripted_server import build_completion, build_default_reply


def set_array_mode_reply(server, reply):
    """Make `server` answer prompts of the array mode with `reply`, and all others by default."""
    server.script = lambda body: build_completion(reply) if "Booleans" in str(body) else build_default_reply(body)


@pytest.fixture
def cascade_query(project, admin, connection, server, add_cases, judge_all_responses):
    """Return a query whose response the cascade "Both" has judged. Its members disagree on one item."""
    query = add_cases(build_unjudged_case())
    admin.post("new-cascade", first=connection.id, stronger=f"{connection.id}-array", confidence=0.85, name="Both")
    set_array_mode_reply(server, "[true, false]")
    judge_all_responses(f"judge-{project.judges.get(name='Both').id}")
    return query


def test_changed_model_creates_a_new_judge(project, add_cases, judge_all_responses):
    add_cases(build_unjudged_case())

    for model in ("small", "large"):
        project.connections.update(model=model)
        judge_all_responses()

    assert list(project.judges.values_list("name", "model")) == [("scripted", "small"), ("scripted v2", "large")]


def test_connection_cannot_be_removed_while_its_job_is_queued(project, admin, connection, add_cases):
    add_cases(build_unjudged_case())
    admin.post("judge", judge=connection.id)

    page = admin.post("model", connection.id, remove="")

    assert "in progress" in get_page_text(page)
    assert project.connections.count() == 1


def test_verdicts_remain_after_their_connection_is_removed(project, admin, connection, add_cases, judge_all_responses):
    query = add_cases(build_unjudged_case(text="Rest."))
    judge_all_responses()

    admin.post("model", connection.id, remove="")

    assert project.connections.count() == 0
    assert get_scored_response(query).score == 0.75


def test_first_judge_of_a_cascade_needs_the_fast_mode(admin, connection):
    page = admin.post("new-cascade", first=f"{connection.id}-array", stronger=connection.id, confidence=0.85)

    assert "needs the fast mode" in get_page_text(page)


def test_rejected_cascade_creates_no_member_judges(project, admin, connection):
    admin.post("new-cascade", first=f"{connection.id}-array", stronger=connection.id, confidence=0.85)

    assert not project.judges.exists()


def test_cascade_has_the_effective_verdicts(cascade_query):
    scored_response = get_scored_response(cascade_query)

    assert scored_response.score == 1
    assert scored_response.judge_names == ["Both"]


def test_cascade_stores_its_members_verdicts_and_their_disagreement(cascade_query, admin):
    judge_rows = admin.get("judges").context["judge_rows"]

    assert {row.judge.name: row.counts for row in judge_rows} == {
        "scripted": VerdictCounts(total_count=3),
        "scripted (array)": VerdictCounts(total_count=2),
        "Both": VerdictCounts(total_count=3, disagreement_count=1),
    }
    assert list_matching_query_keys(admin, show="split") == ["cold"]


def test_active_cascade_is_the_default_in_forms(cascade_query, project, admin):
    form = admin.get("launch").context["form"]

    assert form["judge"].initial == f"judge-{project.judges.get(name='Both').id}"


def test_panel_needs_two_judges(admin, connection):
    page = admin.post("new-panel", judges=[connection.id])

    assert "2 to 9 different judges" in get_page_text(page)


def test_panel_follows_the_majority(project, admin, connection, server, add_cases, judge_all_responses):
    query = add_cases(build_unjudged_case())
    choice_keys = [f"{connection.id}{mode_suffix}" for mode_suffix in ("", "-array", "-reasoned")]
    admin.post("new-panel", judges=choice_keys, name="Three")
    set_array_mode_reply(server, "[false, true, true]")

    judge_all_responses(f"judge-{project.judges.get(name='Three').id}")

    assert get_scored_response(query).score == 0.75
    assert Verdict.objects.count() == 12
    assert "2 of 3 judges say met." in get_page_text(admin.get("response", query.responses.get().id))
