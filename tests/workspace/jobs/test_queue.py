"""Queuing, leases and the recovery of abandoned jobs."""

from datetime import timedelta

from django.utils import timezone

from workspace.jobs.queue import MAX_LOST_WORKERS, claim_job, finish_job, recover_abandoned_jobs
from workspace.models import Job


def expire_leases():
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))


def test_duplicate_of_a_queued_job_is_not_queued(enqueue_test_job):
    job = enqueue_test_job()
    assert enqueue_test_job() == job


def test_job_with_a_live_lease_is_not_recovered(enqueue_test_job):
    enqueue_test_job()
    claim_job("default")
    recover_abandoned_jobs()
    assert claim_job("default") is None


def test_abandoned_job_is_requeued_and_its_old_worker_cannot_finish_it(enqueue_test_job):
    enqueue_test_job()
    first_attempt = claim_job("default")
    expire_leases()
    recover_abandoned_jobs()
    second_attempt = claim_job("default")
    finish_job(first_attempt, "failed", "Too late.")
    second_attempt.refresh_from_db()
    assert second_attempt.id == first_attempt.id
    assert second_attempt.state == "running"
    assert second_attempt.attempt == 2


def test_job_fails_after_losing_too_many_workers(enqueue_test_job):
    job = enqueue_test_job()
    for _ in range(MAX_LOST_WORKERS):
        assert claim_job("default") == job
        expire_leases()
        recover_abandoned_jobs()
    job.refresh_from_db()
    assert job.state == "failed"
    assert "3 times in a row" in job.message
