"""Every transition of a job's state. Each is one conditional UPDATE, so concurrent workers and users are safe."""

import uuid
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from workspace.jobs.registry import JOB_KINDS
from workspace.models import Job, Project, User

MAX_LOST_WORKERS = 3
"""A job fails once this many consecutive attempts have lost their worker without making progress."""


def enqueue_job(
    project: Project,
    kind: str,
    payload: dict[str, Any],
    *,
    actor: User | None,
    title: str = "",
    even_if_running: bool = False,
) -> Job:
    """Queue a job of `kind` with `payload` and return it, or return an active duplicate instead.

    With `even_if_running`, a running job is not a duplicate, because it may have read older data. Only a job with a
    `title` is listed for users.
    """
    duplicate_states = [Job.State.QUEUED] if even_if_running else Job.ACTIVE
    duplicates = project.jobs.filter(kind=kind, payload=payload, state__in=duplicate_states, cancel_requested=False)
    with transaction.atomic():
        # The row lock stops a queued duplicate from starting before the caller's transaction has committed its writes.
        duplicate = duplicates.select_for_update().first()
        if duplicate:
            return duplicate
        job_kind = JOB_KINDS[kind]
        result_url = job_kind.result_page.build_url(project, payload) if job_kind.result_page else ""
        job = project.jobs.create(
            kind=kind,
            queue=job_kind.queue,
            required_role=job_kind.role,
            payload=payload,
            title=title,
            result_url=result_url,
            created_by=actor,
        )
        notify_workers(job.queue)
    return job


def notify_workers(queue: str) -> None:
    """Wake the Celery workers of `queue` on commit. A lost message only delays the job, because workers also poll."""
    if settings.REDIS_URL:
        # Imported here so that a site with no broker never loads Celery.
        from workspace.jobs.broker import publish_wake_message

        transaction.on_commit(lambda: publish_wake_message(queue), robust=True)


def request_cancellation(job: Job) -> bool:
    """Cancel `job` now if no worker holds it, or else ask its worker to stop. Return False if it has already ended."""
    job_row = Job.objects.filter(id=job.id)
    cancelled_count = job_row.filter(state__in=Job.ACTIVE, lease=None).update(
        state=Job.State.CANCELLED, finished_at=timezone.now(), message=""
    )
    if cancelled_count:
        return True
    flagged_count = job_row.filter(state=Job.State.RUNNING).update(cancel_requested=True)
    return flagged_count > 0


def requeue_job(job: Job) -> bool:
    """Queue `job` again. Return False unless it had failed, been cancelled or been paused."""
    updated_count = Job.objects.filter(id=job.id, state__in=Job.STOPPED).update(
        state=Job.State.QUEUED,
        message="",
        cancel_requested=False,
        lost_worker_count=0,
        started_at=None,
        finished_at=None,
    )
    if not updated_count:
        return False
    notify_workers(job.queue)
    return True


def start_unleased_job(job: Job, states: Collection[str], message: str) -> bool:
    """Mark `job` as running outside any worker. Return False if it has a lease or is in none of `states`."""
    updated_count = Job.objects.filter(id=job.id, state__in=states, lease=None).update(
        state=Job.State.RUNNING,
        message=message,
        cancel_requested=False,
        heartbeat_at=None,
        started_at=Coalesce("started_at", Value(timezone.now())),
        finished_at=None,
    )
    return updated_count > 0


def finish_unleased_job(job: Job, state: str, message: str) -> None:
    """Move `job` to `state` if it is running outside any worker."""
    Job.objects.filter(id=job.id, state=Job.State.RUNNING, lease=None).update(
        state=state, message=message, finished_at=timezone.now()
    )


def claim_job(queue: str) -> Job | None:
    """Take a new lease on the oldest queued job of `queue` and return it, or None if no job is queued."""
    queued_jobs = Job.objects.filter(state=Job.State.QUEUED, queue=queue)
    while job_id := queued_jobs.order_by("id").values_list("id", flat=True).first():
        now = timezone.now()
        # No row matches if another worker has claimed the job since it was read. The loop then tries the next one.
        claimed_count = queued_jobs.filter(id=job_id).update(
            state=Job.State.RUNNING, lease=uuid.uuid4(), heartbeat_at=now, started_at=now, attempt=F("attempt") + 1
        )
        if claimed_count:
            return Job.objects.select_related("project", "created_by").get(id=job_id)
    return None


def finish_job(job: Job, state: str, message: str) -> None:
    """Release the lease on `job` and move it to `state`. Does nothing if the lease has passed to another worker."""
    Job.objects.filter(id=job.id, lease=job.lease).update(
        state=state,
        message=message,
        lease=None,
        finished_at=None if state == Job.State.QUEUED else timezone.now(),
        completed_count=job.total_count if state == Job.State.DONE else job.completed_count,
        total_count=job.total_count,
    )


def renew_leases(leases: Collection[uuid.UUID | None]) -> None:
    if leases:
        Job.objects.filter(state=Job.State.RUNNING, lease__in=leases).update(heartbeat_at=timezone.now())


def recover_abandoned_jobs() -> None:
    """Requeue the running jobs whose leases have expired.

    A job is cancelled instead if that was requested, and fails if it has lost `MAX_LOST_WORKERS` workers.
    """
    now = timezone.now()
    lease_duration = timedelta(seconds=settings.JOB_LEASE_SECONDS)
    abandoned_jobs = Job.objects.filter(state=Job.State.RUNNING, heartbeat_at__lt=now - lease_duration)
    if not abandoned_jobs.exists():
        return
    # Each UPDATE changes the state, which removes its rows from `abandoned_jobs` for the next one.
    abandoned_jobs.filter(cancel_requested=True).update(
        state=Job.State.CANCELLED, lease=None, finished_at=now, message=""
    )
    abandoned_jobs.filter(lost_worker_count__gte=MAX_LOST_WORKERS - 1).update(
        state=Job.State.FAILED,
        lease=None,
        finished_at=now,
        message=(
            f"The job lost its worker or its database {MAX_LOST_WORKERS} times in a row. "
            "The machine may be out of memory."
        ),
    )
    abandoned_jobs.update(
        state=Job.State.QUEUED, lease=None, lost_worker_count=F("lost_worker_count") + 1, message="Its worker stopped."
    )
