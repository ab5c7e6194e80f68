"""The gaps between the framework and the queries, and where a criterion is used."""

import pytest

from tests.support.pages import get_page_text
from tests.support.rubric_steps import CASE_WITHOUT_RUBRIC, submit_generation_form
from tests.support.scripted_server import build_completion, build_default_reply


@pytest.fixture
def finished_job(expert, connection, server, add_cases, run_queued_jobs):
    """Generate rubrics for two queries. The router finds no criterion for the query `unrelated`."""
    add_cases(CASE_WITHOUT_RUBRIC, {"id": "unrelated", "prompt": "Who won?"})
    empty_routing = build_completion('{"criteria": []}')
    server.script = lambda body: empty_routing if "Who won?" in str(body) else build_default_reply(body)
    submit_generation_form(expert, connection)
    return run_queued_jobs()


def test_job_message_counts_unmatched_queries(finished_job):
    assert finished_job.message == "Generated 1 rubric. No criterion fits 1 query."


def test_gaps_are_unrouted_criteria_and_unmatched_queries(expert, finished_job):
    context = expert.get("gaps").context

    assert [node.code for node, _ in context["unrouted_criteria"]] == ["HARM"]
    assert [query.key for query in context["page"]] == ["unrelated"]


def test_criterion_usage_shows_routed_queries_and_items(expert, project, finished_job):
    response = expert.get("criterion-uses", project.nodes.get(code="WATER").id)

    assert response.context["usage"].routed_query_count == 1
    assert "States the need for water." in get_page_text(response)
