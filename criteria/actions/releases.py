"""Publishes the draft as a release."""

from django.db import transaction

from apter.errors import InvalidInputError
from criteria.models import Release
from criteria.selectors.framework import compute_criteria_digest, get_draft_criteria, get_latest_release
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project
from workspace.jobs.queue import enqueue_job
from workspace.models import Project, User

APPLY_RELEASE_JOB_KIND = "rubrics.follow_release"
"""The rubrics app, which imports this one, registers the handler."""


@transaction.atomic
def publish_release(project: Project, note: str = "", *, actor: User | None, expected_digest: str = "") -> Release:
    """Publish the draft of `project`, and queue the job that applies the release to its rubrics.

    `expected_digest` is the digest of the draft that `actor` reviewed: publishing is rejected if it has changed since.
    """
    lock_project(project)
    criteria = get_draft_criteria(project)
    if expected_digest and expected_digest != compute_criteria_digest(criteria):
        raise InvalidInputError("The draft has changed since you opened this page. Look at the changes again.")
    if not criteria:
        raise InvalidInputError("Add a criterion before you publish.")
    snapshot = [criterion.model_dump() for criterion in criteria]
    latest_release = get_latest_release(project)
    if latest_release and latest_release.snapshot == snapshot:
        raise InvalidInputError(f"Nothing has changed since release {latest_release.number}.")

    number = latest_release.number + 1 if latest_release else 1
    release = project.releases.create(number=number, note=note, snapshot=snapshot, published_by=actor)
    record_audit_entry(project, "framework.published", actor=actor, release=number)
    enqueue_job(project, APPLY_RELEASE_JOB_KIND, {}, actor=actor, even_if_running=True)
    return release
