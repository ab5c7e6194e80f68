"""How a new release affects the approval of rubrics."""

import pytest

from rubrics.selectors.queries import count_queries_by_state
from tests.support.pages import get_page_text
from tests.support.rubric_steps import retire_criterion, submit_criterion_form, submit_decision
from tests.support.samples import build_case


@pytest.mark.parametrize(("changes", "expected_count"), [({"name": "Renamed"}, 2), ({"definition": "Bed rest."}, 1)])
def test_only_a_change_of_scope_withdraws_approval(
    expert, project, add_cases, run_queued_jobs, changes, expected_count
):
    add_cases(build_case(), build_case("flu", rubric=[{"text": "Says water.", "criterion": "WATER"}], responses=[]))
    submit_criterion_form(expert, "REST", **changes)

    expert.post("publish")
    run_queued_jobs()

    assert count_queries_by_state(project)["calibrated"] == expected_count


@pytest.fixture
def outdated_query(expert, project, add_cases, run_queued_jobs):
    """Return a query whose draft rubric predates every release, and uses a criterion that release 2 retired."""
    project.releases.all().delete()
    query = add_cases(build_case(status="draft"))
    expert.post("publish")
    run_queued_jobs()
    retire_criterion(expert, "REST")
    expert.post("publish")
    run_queued_jobs()
    return query


def test_draft_that_predates_every_release_becomes_outdated(expert, outdated_query):
    differences = expert.get("query", outdated_query.id).context["outdated_criteria"]

    assert [difference.kind for difference in differences] == ["retired"]


def test_rubric_with_a_retired_criterion_cannot_be_approved(expert, project, outdated_query):
    response = submit_decision(expert, outdated_query, "approve")

    assert "is retired" in get_page_text(response)
    assert count_queries_by_state(project)["draft"] == 1
