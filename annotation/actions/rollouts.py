"""Review tasks on the rollouts of a training run that is in progress."""

import random

from django.db.models import Exists, OuterRef, Q

from annotation.actions.task_creation import create_task
from annotation.models import Review, Stream
from annotation.selectors.queue import get_subdomains_by_criterion
from judging.models import Response
from rubrics.models import Item
from workspace.models import Project

MAX_PENDING_ROLLOUT_TASKS = 12


def enqueue_rollout_review(
    response: Response, rubric_id: int, *, blind: bool = False, criterion: str | None = None
) -> None:
    """Create a task for one reviewer on the rollout `response`, unless it has a task or `rubric_id` is outdated.

    The task covers the items of `criterion`, or all items if that is None. If `blind`, it is a blind check on one
    of them, chosen at random. With `blind` or `criterion`, items that a rule checks are excluded.
    """
    is_current = Q(rubric__current_for__isnull=False) | Q(rubric=response.checklist_id or 0)
    items = list(Item.objects.filter(is_current, rubric=rubric_id))
    if criterion is not None:
        items = [item for item in items if item.criterion == criterion]
    if blind or criterion:
        items = [item for item in items if not item.item_version.rule]
    if not items or response.tasks.exists():
        return
    if blind:
        items = [random.choice(items)]
    project = response.query.project
    create_task(
        project,
        response.id,
        rubric_id,
        [item.item_version_id for item in items],
        stream=Stream.AUDIT if blind else Stream.PRIORITIZED,
        subdomain=get_subdomains_by_criterion(project).get(items[0].criterion, ""),
    )
    _close_excess_rollout_tasks(project)


def _close_excess_rollout_tasks(project: Project) -> None:
    """Close the unassigned rollout tasks, except the newest `MAX_PENDING_ROLLOUT_TASKS`."""
    is_unassigned = ~Exists(Review.objects.filter(task=OuterRef("id")))
    pending_tasks = project.tasks.filter(is_unassigned, is_open=True, response__rollout=True).order_by("-id")
    excess_task_ids = list(pending_tasks.values_list("id", flat=True)[MAX_PENDING_ROLLOUT_TASKS:])
    project.tasks.filter(id__in=excess_task_ids).update(is_open=False)
