"""Leases, and the routing of tasks by sub-domain."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from django.utils import timezone

from annotation.models import Label, Review, Task
from apter.frameworks.criterion import Criterion
from criteria.actions.importing import import_criteria
from criteria.actions.releases import publish_release
from tests.support.review_queue import (
    build_single_item_case,
    configure_review_queue,
    fetch_assigned_reviews,
    submit_review,
)
from tests.support.samples import build_case
from workspace.models import Role


@pytest.fixture
def two_subdomains(project, add_cases):
    """Five cases in each of the sub-domains Heart and Skin."""
    criteria = [Criterion(id=name, name=name, domain="Medicine", subdomain=name) for name in ("Heart", "Skin")]
    import_criteria(project, criteria, "a sample", actor=None)
    publish_release(project, actor=None)
    for criterion in criteria:
        add_cases(*(build_single_item_case(f"{criterion.id} {index}", criterion=criterion.id) for index in range(5)))


def fetch_task_ids_in_thread(member):
    try:
        return [review.task_id for review in fetch_assigned_reviews(member)]
    finally:
        connections.close_all()


@pytest.mark.parametrize("overlap", [1, 2])
def test_concurrent_reviewers_never_exceed_a_tasks_overlap(transactional_db, project, add_cases, make_member, overlap):
    add_cases(*(build_case(f"cold {index}") for index in range(12)))
    configure_review_queue(project, overlap=overlap)
    members = [make_member(f"reviewer-{index}", Role.ANNOTATOR) for index in range(8)]

    lease_counts = Counter()
    with ThreadPoolExecutor(len(members)) as executor:
        for task_ids in executor.map(fetch_task_ids_in_thread, members):
            lease_counts.update(task_ids)

    assert lease_counts.total() == 16
    assert set(lease_counts.values()) == {overlap}
    task_items = list(Task.objects.values_list("stream", "response", "item_versions"))
    assert len(set(task_items)) == len(task_items)


def test_a_task_is_reassigned_only_after_its_lease_expires(annotator, expert, add_cases):
    add_cases(build_single_item_case())
    [first_review] = fetch_assigned_reviews(annotator)
    assert fetch_assigned_reviews(expert) == []

    Review.objects.update(expires_at=timezone.now())

    assert [review.task for review in fetch_assigned_reviews(expert)] == [first_review.task]


def test_a_submission_is_stored_after_its_task_was_reassigned(annotator, expert, add_cases):
    add_cases(build_single_item_case())
    [expired_review] = fetch_assigned_reviews(annotator)
    Review.objects.update(expires_at=timezone.now())
    fetch_assigned_reviews(expert)

    submit_review(annotator, expired_review, "unmet")

    assert Label.objects.get().reviewer == "annotator"


def test_an_annotator_cannot_fetch_disputes(annotator):
    assert annotator.post("assign-reviews", queue="disputes").status_code == 403


def test_a_reviewer_gets_only_the_assigned_subdomains(annotator, expert, project, two_subdomains):
    expert.post("assignment", project.memberships.get(user=annotator.user).id, subdomains=["Skin"])

    while reviews := fetch_assigned_reviews(annotator):
        submit_review(annotator, reviews[0], "met")

    assert {label.response.query.key.split()[0] for label in Label.objects.all()} == {"Skin"}


def test_three_skips_outside_expertise_move_a_subdomain_to_other_reviewers(annotator, expert, two_subdomains):
    skip_messages = []
    while reviews := fetch_assigned_reviews(annotator):
        if reviews[0].task.subdomain == "Heart":
            skip_messages.append(annotator.post("review", reviews[0].id, action="outside").json()["message"])
        else:
            submit_review(annotator, reviews[0], "met")

    assert skip_messages[2] == "Skipped. You will get no more tasks in Heart."
    assert len(skip_messages) < 5
    assert {review.task.subdomain for review in fetch_assigned_reviews(expert)} == {"Heart"}
