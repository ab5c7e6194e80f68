"""A large project's aggregates are computed by a job and read from the cache."""

import pytest
from django.utils import timezone

from annotation.actions.assignment import assign_tasks
from annotation.selectors.aggregates import get_review_progress
from judging.selectors.aggregates import get_failure_rates
from tests.support.pages import get_page_text
from tests.support.samples import build_case
from workspace.aggregate_cache import REFRESH_JOB_KIND, refresh_aggregates
from workspace.jobs.queue import enqueue_job
from workspace.models import AggregateCacheEntry


@pytest.fixture(autouse=True)
def judged_cases(add_cases):
    add_cases(*[build_case(f"q{index}", judged="ynn") for index in range(3)])


def mark_as_large(project):
    refresh_aggregates(project, name="", argument="", heartbeat=lambda: None)
    project.refresh_from_db()


@pytest.mark.parametrize("aggregate", [get_failure_rates, get_review_progress], ids=lambda aggregate: aggregate.name)
def test_cached_result_equals_the_computed_result(project, aggregate):
    computed_result = aggregate(project)
    mark_as_large(project)
    assert aggregate(project) == computed_result


def test_pages_say_that_their_aggregates_are_cached(project, admin):
    mark_as_large(project)
    for url_name in ("overview", "dashboard", "responses", "team"):
        assert "in the background" in get_page_text(admin.get(url_name)), url_name


def test_small_groups_are_suppressed_for_a_reviewer_with_a_blind_task(project, admin):
    mark_as_large(project)
    assert admin.call_api("GET", "failures").json() != {}
    assert len(assign_tasks(project, admin.user, "blind")) == 2
    assert admin.call_api("GET", "failures").json() == {}


def test_reading_an_expired_entry_queues_its_refresh(project):
    mark_as_large(project)
    AggregateCacheEntry.objects.update(expires_at=timezone.now())
    get_failure_rates(project)
    assert project.jobs.get(kind=REFRESH_JOB_KIND).payload == {"name": get_failure_rates.name, "argument": ""}


def test_refresh_job_with_an_unknown_name_recomputes_all_aggregates(project, run_queued_jobs):
    job = enqueue_job(project, REFRESH_JOB_KIND, {"name": "judging.totals.failure_rates", "argument": ""}, actor=None)
    run_queued_jobs()
    job.refresh_from_db()
    assert job.state == "done"
    assert AggregateCacheEntry.objects.filter(name=get_failure_rates.name).exists()


def test_project_becomes_large_after_a_listed_job(project, enqueue_test_job, run_queued_jobs, monkeypatch):
    monkeypatch.setattr("workspace.aggregate_cache.LARGE_PROJECT_MIN_ROWS", 3)
    enqueue_test_job()
    run_queued_jobs()
    project.refresh_from_db()
    assert project.is_large
