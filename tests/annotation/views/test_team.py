"""The team page and the review settings."""

import pytest

from annotation.models import Task
from tests.support.review_queue import (
    build_single_item_case,
    configure_review_queue,
    fetch_assigned_reviews,
    review_query,
    submit_review,
)


@pytest.fixture
def reviewer_statistics(annotator, second_annotator, expert, add_cases):
    """The team page's rows, after the expert resolved a dispute in favor of the second annotator."""
    query = add_cases(build_single_item_case())
    review_query(annotator, query, "met", seconds=4)
    review_query(second_annotator, query, "unmet", seconds=10)
    submit_review(expert, fetch_assigned_reviews(expert, "disputes")[0], "unmet")
    return expert.get("team").context["reviewers"]


def test_the_team_page_shows_the_seconds_per_item(reviewer_statistics):
    seconds_by_username = {row.username: row.median_seconds_per_item for row in reviewer_statistics}

    assert seconds_by_username == {"annotator": 4, "expert": None, "second": 10}


def test_the_team_page_shows_who_agreed_with_the_adjudication(reviewer_statistics):
    assert {row.username: row.agreement.hits for row in reviewer_statistics} == {
        "annotator": 0,
        "expert": 0,
        "second": 1,
    }
    assert {row.username: row.agreement.total for row in reviewer_statistics} == {
        "annotator": 1,
        "expert": 0,
        "second": 1,
    }


def test_lowering_the_overlap_closes_the_tasks_that_have_enough_reviews(annotator, expert, add_cases, project):
    add_cases(build_single_item_case())
    configure_review_queue(project, overlap=2)
    submit_review(annotator, fetch_assigned_reviews(annotator)[0], "met")
    assert Task.objects.get().is_open

    expert.post("review-settings", overlap=1, audit_percent=20)

    assert not Task.objects.get().is_open
