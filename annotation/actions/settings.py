"""Changes to a project's review settings and to its reviewers' sub-domains."""

from dataclasses import asdict, dataclass

from django.db import transaction

from annotation.actions.leases import close_task_if_complete, lock_review_queue
from annotation.models import Assignment, ReviewQueue, Stream
from workspace.actions.audit import record_audit_entry
from workspace.models import Membership, Project, User


@dataclass(frozen=True)
class ReviewQueueSettings:
    """The fields of `ReviewQueue` that an expert can set."""

    guidelines: str
    overlap: int
    audit_percent: int
    blind_rubrics: bool


@transaction.atomic
def update_review_queue(project: Project, settings: ReviewQueueSettings, *, actor: User) -> None:
    """Save `settings`. A lower `overlap` also applies to open tasks, so that none waits for too many reviewers."""
    queue = lock_review_queue(project)
    ReviewQueue.objects.filter(id=queue.id).update(**asdict(settings))
    open_tasks = project.tasks.filter(is_open=True).exclude(stream=Stream.ADJUDICATION)
    for task in open_tasks.filter(overlap__gt=settings.overlap):
        task.overlap = settings.overlap
        task.save()
        close_task_if_complete(task)
    record_audit_entry(project, "desk.set_up", actor=actor, **asdict(settings))


@transaction.atomic
def assign_subdomains(membership: Membership, subdomains: list[str] | None, *, actor: User) -> None:
    """Limit the tasks of `membership` to `subdomains`. None means all sub-domains, also those of later releases."""
    if subdomains is None:
        Assignment.objects.filter(membership=membership).delete()
    else:
        Assignment.objects.update_or_create(membership=membership, defaults={"subdomains": subdomains})
    record_audit_entry(
        membership.project, "assignment.changed", actor=actor, member=membership.user.username, subdomains=subdomains
    )
