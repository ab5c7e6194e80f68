"""Starts and ends spot checks, and records the results of their samples."""

from random import SystemRandom

from django.db import transaction

from apter.errors import InvalidInputError
from apter.stats.spot_check import compute_sample_size
from criteria.selectors.framework import get_latest_release
from rubrics.models import Rubric, SpotCheck, SpotCheckEntry
from rubrics.selectors.spot_checks import get_eligible_rubrics, get_spot_check_status
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project
from workspace.models import Project, User


@transaction.atomic
def start_spot_check(project: Project, max_defect_rate: float, allowed_defects: int, *, actor: User) -> SpotCheck:
    """Draw a random sample of the eligible drafts.

    The sample is the smallest that bounds the defect rate by `max_defect_rate` if it has `allowed_defects` defects.
    """
    lock_project(project)
    if project.spot_checks.filter(state=SpotCheck.State.OPEN).exists():
        raise InvalidInputError("A spot check is already open. Finish or close it first.")
    rubric_ids = list(get_eligible_rubrics(project).values_list("id", flat=True))
    batch_size = len(rubric_ids)
    sample_size = compute_sample_size(allowed_defects, max_defect_rate, batch_size)
    if sample_size >= batch_size:
        raise InvalidInputError(
            f"This batch of {batch_size:,} is so small that the sample would be all of it. Read the rubrics one by one."
        )

    SystemRandom().shuffle(rubric_ids)
    spot_check = project.spot_checks.create(max_defect_rate=max_defect_rate, batch_size=batch_size, author=actor)
    entries = [
        SpotCheckEntry(spot_check=spot_check, rubric_id=rubric_id, sampled=index < sample_size)
        for index, rubric_id in enumerate(rubric_ids)
    ]
    SpotCheckEntry.objects.bulk_create(entries, batch_size=1000)
    record_audit_entry(
        project,
        "spot_check.started",
        actor=actor,
        check=spot_check.id,
        size=batch_size,
        sample=sample_size,
        limit=max_defect_rate,
    )
    return spot_check


def record_sample_results(rubric_ids: list[int], *, is_valid: bool, actor: User | None) -> None:
    """Mark those of `rubric_ids` that are in the sample of an open spot check as valid or defective."""
    if not rubric_ids:
        return
    entries = SpotCheckEntry.objects.filter(rubric__in=rubric_ids, sampled=True, spot_check__state=SpotCheck.State.OPEN)
    entries.update(is_valid=is_valid, reviewer=actor)


@transaction.atomic
def approve_batch(spot_check: SpotCheck, *, actor: User) -> int:
    """Approve the unsampled rubrics of `spot_check` that are still eligible drafts, and return their count."""
    project = spot_check.project
    _end_spot_check(spot_check, SpotCheck.State.APPROVED)
    status = get_spot_check_status(spot_check)
    if not status.has_passed:
        raise InvalidInputError("The sample does not support approving the rest.")
    unsampled_ids = spot_check.entries.filter(sampled=False).values("rubric")
    drafts = get_eligible_rubrics(project).filter(id__in=unsampled_ids, status=Rubric.Status.DRAFT)
    approved_count = drafts.update(
        status=Rubric.Status.APPROVED,
        status_note="",
        decided_by=actor,
        spot_check=spot_check,
        release=get_latest_release(project),
    )
    record_audit_entry(
        project,
        "spot_check.approved",
        actor=actor,
        check=spot_check.id,
        rubrics=approved_count,
        bound=status.defect_rate_bound,
    )
    return approved_count


@transaction.atomic
def close_spot_check(spot_check: SpotCheck, *, actor: User) -> None:
    """End `spot_check` without approving its batch."""
    _end_spot_check(spot_check, SpotCheck.State.CLOSED)
    record_audit_entry(spot_check.project, "spot_check.closed", actor=actor, check=spot_check.id)


def _end_spot_check(spot_check: SpotCheck, state: str) -> None:
    lock_project(spot_check.project)
    updated_count = SpotCheck.objects.filter(id=spot_check.id, state=SpotCheck.State.OPEN).update(state=state)
    if not updated_count:
        raise InvalidInputError("This spot check has ended already.")
