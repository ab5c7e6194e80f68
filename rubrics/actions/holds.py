"""Excludes rubrics from training while they have defects. The caller provides the transaction and the audit entry."""

from collections.abc import Sequence

from rubrics.models import Hold, ItemVersion, Query, Rubric
from workspace.jobs.queue import enqueue_job
from workspace.models import Project, User


def create_hold(rubric: Rubric, item_version: ItemVersion | None, note: str, follow_up_job_kind: str) -> Hold:
    """Hold `item_version`, or all of `rubric` if it is None. Each new version queues a `follow_up_job_kind` job."""
    return Hold.objects.create(
        query_id=rubric.query_id,
        rubric=rubric,
        item_version=item_version,
        note=note,
        follow_up_job_kind=follow_up_job_kind,
    )


def update_hold_note(hold: Hold, note: str) -> None:
    hold.note = note
    hold.save(update_fields=["note"])


def release_hold(hold: Hold, *, dismissed: bool = False) -> None:
    """Release `hold`. `dismissed` means that there was no defect, so the verdicts on its items count again."""
    hold.released = True
    hold.dismissed = dismissed
    hold.save(update_fields=["released", "dismissed"])


def enqueue_follow_up_jobs(project: Project, changed_queries: Sequence[Query], *, actor: User | None) -> None:
    """Queue the follow-up job of each open hold on `changed_queries`, which checks whether the defect is fixed."""
    open_holds = Hold.objects.filter(query__in=changed_queries, released=False)
    follow_ups = open_holds.values_list("follow_up_job_kind", "query", "query__text").distinct()
    for job_kind, query_id, query_text in follow_ups:
        title = f"Follow up the defects in “{query_text[:60]}”"
        enqueue_job(project, job_kind, {"query": query_id}, actor=actor, title=title, even_if_running=True)
