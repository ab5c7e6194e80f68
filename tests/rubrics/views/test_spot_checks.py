"""Reviewing a spot check's sample, and approving the rest of its batch."""

import pytest

from rubrics.selectors.queries import count_queries_by_state
from rubrics.selectors.spot_checks import get_spot_check_status, get_unreviewed_entries
from tests.support.pages import get_page_text
from tests.support.rubric_steps import retire_criterion, submit_decision, submit_generation_form, submit_rubric_form
from tests.support.samples import RUBRIC, build_case


@pytest.fixture
def spot_check(expert, project, add_cases):
    """Start a spot check of 100 drafts. One more draft has a warning, and so is not in the batch."""
    drafts = [build_case(str(number), status="draft", responses=[]) for number in range(100)]
    add_cases(*drafts, build_case("flagged", status="draft", rubric=RUBRIC[2:], responses=[]))
    expert.post("spot-checks", limit=10, allowed=1)
    return project.spot_checks.get()


def get_first_unreviewed_query(spot_check):
    return get_unreviewed_entries(spot_check).first().rubric.query


def review_sample(expert, spot_check, reject_count=0):
    """Follow the redirects through the sample, rejecting the first `reject_count` rubrics. Return the last response."""
    response = expert.get("query", get_first_unreviewed_query(spot_check).id)
    reviewed_count = 0
    while query := response.context.get("query"):
        response = submit_decision(expert, query, "reject" if reviewed_count < reject_count else "approve")
        reviewed_count += 1
    return response


def count_listed_queries(expert, **filters):
    return expert.get("rubrics", **filters).context["page"].paginator.count


def test_batch_cannot_be_approved_before_the_sample_is_reviewed(expert, spot_check):
    assert "does not support" in get_page_text(expert.post("spot-check", spot_check.id, approve=""))


def test_passing_sample_approves_the_rest_as_unread(expert, project, spot_check):
    status = review_sample(expert, spot_check, reject_count=1).context["status"]
    assert spot_check.batch_size == 100
    assert status.sample_size == 36
    assert status.defect_count == 1
    assert status.defect_rate_bound == 0.1

    expert.post("spot-check", spot_check.id, approve="")

    assert count_queries_by_state(project) == {"missing": 0, "draft": 1, "held": 0, "calibrated": 99, "rejected": 1}
    assert count_listed_queries(expert, approval="read") == 35
    assert count_listed_queries(expert, approval="unread") == 64


def test_edit_counts_as_a_defect_and_a_failed_sample_approves_nothing(expert, spot_check):
    submit_rubric_form(expert, get_first_unreviewed_query(spot_check), RUBRIC[:1])
    assert "too many defects" in get_page_text(review_sample(expert, spot_check, reject_count=1))

    expert.post("spot-check", spot_check.id, approve="")

    assert not spot_check.approved_rubrics.exists()


def test_replaced_and_stale_rubrics_are_not_approved(expert, spot_check, add_cases):
    review_sample(expert, spot_check)
    unsampled_key = spot_check.entries.filter(sampled=False).first().rubric.query.key
    changed_query = add_cases(build_case(unsampled_key, status="draft", rubric=RUBRIC[:1], responses=[]))
    retire_criterion(expert, "HARM")
    expert.post("publish")

    expert.post("spot-check", spot_check.id, approve="")

    assert spot_check.approved_rubrics.count() == 0
    assert changed_query.rubric.status == "draft"


def test_batch_no_larger_than_its_sample_is_rejected(expert, add_cases):
    add_cases(build_case(status="draft"))

    assert "sample would be all of it" in get_page_text(expert.post("spot-checks", limit=10, allowed=0))


def test_approving_a_rejected_rubric_removes_its_defect(expert, spot_check):
    query = get_first_unreviewed_query(spot_check)

    submit_decision(expert, query, "reject")
    submit_decision(expert, query, "approve")

    status = get_spot_check_status(spot_check)
    assert status.reviewed_count == 1
    assert status.defect_count == 0


def test_batch_cannot_be_regenerated_while_the_spot_check_is_open(expert, connection, spot_check):
    response = submit_generation_form(expert, connection, which="missing rejected draft")

    assert "in the open spot check" in get_page_text(response)
