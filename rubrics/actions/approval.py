"""Approves and rejects rubrics, and withdraws approval when the framework changes."""

from collections.abc import Iterable

from django.db import transaction

from apter.errors import InvalidInputError
from criteria.selectors.framework import get_latest_release
from rubrics.actions.spot_checks import record_sample_results
from rubrics.models import Query, Rubric
from rubrics.selectors.items import get_stale_items
from workspace.actions.audit import record_audit_entry
from workspace.models import Project, User


class OutdatedRubricError(InvalidInputError):
    """The query's rubric is no longer the one that the action was based on."""


def lock_query(query_id: int, expected_rubric_id: int | None) -> Query:
    """Lock and return a query. Raise OutdatedRubricError unless its current rubric is `expected_rubric_id`."""
    query = Query.objects.select_for_update(no_key=True).get(id=query_id)
    if query.rubric_id != expected_rubric_id:
        raise OutdatedRubricError("This rubric has changed since you opened it. Look at the new version first.")
    return query


def require_no_retired_criteria(project: Project, codes: Iterable[str]) -> None:
    """Raise InvalidInputError if one of the criterion IDs in `codes` is retired and absent from the latest release."""
    for node in project.nodes.filter(code__in=set(codes) - {""}, retired=True):
        release = get_latest_release(project)
        if release and node.code not in release.criteria:
            raise InvalidInputError(
                f"The criterion “{node.name}” is retired. Give its item another one, or remove the item."
            )


@transaction.atomic
def set_rubric_status(
    query: Query, expected_rubric_id: int | None, status: str, note: str = "", *, actor: User
) -> Rubric:
    """Approve or reject the current rubric of `query`, provided that it is still `expected_rubric_id`."""
    rubric = lock_query(query.id, expected_rubric_id).rubric
    if not rubric:
        raise InvalidInputError(f"The query {query.key} has no rubric yet.")
    rubric.status = status
    rubric.status_note = note
    rubric.decided_by = actor
    rubric.spot_check = None
    is_approved = status == Rubric.Status.APPROVED
    if is_approved:
        require_no_retired_criteria(query.project, [item.criterion for item in rubric.items.all()])
        rubric.release = get_latest_release(query.project)
    rubric.save()
    record_sample_results([rubric.id], is_valid=is_approved, actor=actor)
    record_audit_entry(query.project, f"rubric.{status}", actor=actor, query=query.key, version=rubric.number)
    return rubric


@transaction.atomic
def set_rubric_statuses(rubrics: Iterable[Rubric], status: str, *, actor: User) -> None:
    """Approve or reject all `rubrics`, or none of them if one is not its query's current version."""
    # Locking in ID order prevents a deadlock between two concurrent calls.
    for rubric in sorted(rubrics, key=lambda rubric: rubric.id):
        set_rubric_status(rubric.query, rubric.id, status, actor=actor)


def set_imported_status(rubric: Rubric, status: str) -> bool:
    """Set the `status` that an imported file gives `rubric`, and return whether it was set.

    A status that a user or a release has set on this site is never overwritten.
    """
    undecided_rubric = Rubric.objects.filter(id=rubric.id, decided_by=None, status_note="")
    return undecided_rubric.update(status=status) > 0


@transaction.atomic
def apply_latest_release(project: Project) -> int:
    """Withdraw approval from the rubrics that have stale items under the latest release, and return their count.

    Rubrics that stay approved, and those that have no release yet, are assigned the latest release.
    """
    release = get_latest_release(project)
    if not release:
        return 0
    current_rubrics = Rubric.objects.filter(current_for__project=project)
    approved_rubrics = current_rubrics.filter(status=Rubric.Status.APPROVED)
    stale_rubric_ids = get_stale_items(project, release.criteria).values("rubric")
    withdrawn_count = approved_rubrics.filter(id__in=stale_rubric_ids).update(
        status=Rubric.Status.DRAFT,
        status_note=f"One of its criteria changed in release {release.number}.",
        decided_by=None,
        spot_check=None,
    )
    approved_rubrics.exclude(release=release).update(release=release)
    current_rubrics.filter(release=None).update(release=release)
    if withdrawn_count:
        record_audit_entry(
            project, "rubric.approvals_withdrawn", actor=None, release=release.number, rubrics=withdrawn_count
        )
    return withdrawn_count
