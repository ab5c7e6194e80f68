"""Cancelling and retrying jobs."""

from django.db import transaction

from apter.errors import InvalidInputError
from workspace.actions.audit import record_audit_entry
from workspace.jobs.queue import request_cancellation, requeue_job
from workspace.models import Job, User
from workspace.selectors.permissions import get_user_role, require_role


@transaction.atomic
def cancel_job(job: Job, *, actor: User) -> None:
    """Cancel the active `job`. `actor` needs the job's `required_role`."""
    require_role(get_user_role(actor, job.project), job.required_role)
    if not request_cancellation(job):
        raise InvalidInputError("This job has ended already.")
    record_audit_entry(job.project, "job.cancelled", actor=actor, job=job.id)


@transaction.atomic
def retry_job(job: Job, *, actor: User | None) -> None:
    """Queue the stopped `job` again. `actor` needs the job's `required_role`, or is None for the site itself."""
    if actor:
        require_role(get_user_role(actor, job.project), job.required_role)
    if not requeue_job(job):
        raise InvalidInputError("Only a job that failed, was cancelled or is paused can be retried.")
    record_audit_entry(job.project, "job.retried", actor=actor, job=job.id)
