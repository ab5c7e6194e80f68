"""Assignment of review tasks to reviewers, and skipping them."""

from collections.abc import Collection
from enum import Enum, auto
from typing import Literal

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q
from django.utils import timezone

from annotation.actions.leases import acquire_lease, filter_tasks_with_capacity, lock_review_queue, unblock_reviewer
from annotation.actions.ranking import enqueue_ranking_if_stale
from annotation.actions.sampling import TaskSampler
from annotation.actions.task_creation import create_full_rubric_task
from annotation.models import Assignment, Review, ReviewQueue, Stream, Task
from annotation.selectors.queue import get_assigned_subdomains, get_subdomain_names
from apter.errors import InvalidInputError
from apter.review.queue import should_sample_audit
from judging.actions.visibility import delete_visibility_blocks, unblock_user
from judging.models import Response, VerdictVisibilityBlock
from judging.selectors.visibility import get_hidden_response_ids, get_visibility_blocks
from rubrics.models import Hold, Rubric
from workspace.actions.audit import record_audit_entry
from workspace.models import Project, Role, User
from workspace.selectors.permissions import get_user_role, require_role

PREFETCH_COUNT = 2
"""The review on the screen, and the next one."""
MAX_OUTSIDE_EXPERTISE_SKIPS = 3
"""A reviewer who skips this many tasks of one sub-domain as outside their expertise gets no more of them."""

QueueName = Literal["mixed", "blind", "disputes"]
STREAMS_BY_QUEUE: dict[QueueName, list[Stream]] = {
    "mixed": [Stream.AUDIT, Stream.PRIORITIZED],
    "blind": [Stream.AUDIT],
    "disputes": [Stream.ADJUDICATION],
}


class SkipResult(Enum):
    UNCHANGED = auto()
    SKIPPED = auto()
    OUTSIDE_EXPERTISE = auto()
    SUBDOMAIN_REMOVED = auto()


@transaction.atomic
def assign_tasks(
    project: Project,
    user: User,
    queue_name: QueueName = "mixed",
    submitted_review_ids: Collection[int] = (),
    review_count: int = PREFETCH_COUNT,
) -> list[Review]:
    """Lease up to `review_count` tasks of `queue_name` to `user`, renewing their current leases first.

    `submitted_review_ids` are excluded: the client has finished them, but its requests have not arrived yet.
    """
    if queue_name == "disputes":
        require_role(get_user_role(user, project), Role.EXPERT)
    queue = lock_review_queue(project)
    _close_stale_tasks(project)
    reviews = _get_renewable_reviews(project, user, queue_name, submitted_review_ids)[:review_count]
    for review in reviews:
        acquire_lease(review.task, user)
    while len(reviews) < review_count:
        excluded_review_ids = [*submitted_review_ids, *(review.id for review in reviews)]
        sampler = _build_sampler(queue, user)
        task = _find_open_task(sampler, user, queue_name, excluded_review_ids) or _sample_task(sampler, queue_name)
        if task is None:
            break
        reviews.append(acquire_lease(task, user))
    enqueue_ranking_if_stale(queue)
    queue.save()
    return reviews


@transaction.atomic
def start_response_review(response: Response, *, actor: User, use_checklist: bool = False) -> Review:
    """Return a non-blind review by `actor` of all items of `response`, outside the queue, creating it if necessary.

    The items are those of the query's rubric or, with `use_checklist`, the error modes checked on `response`.
    """
    if use_checklist:
        rubric = response.checklist or response.query.rubric
    else:
        rubric = response.query.rubric or response.checklist
    if rubric is None:
        raise InvalidInputError(f"The query “{response.query.key}” has no rubric yet.")
    if response.id in get_hidden_response_ids(actor, response.query.project):
        raise InvalidInputError(
            "This response is part of a blind check that is open to you. You will find it under Review."
        )
    full_rubric_tasks = response.tasks.annotate(item_count=Count("item_versions")).filter(
        rubric=rubric, item_count=rubric.items.count(), stream=Stream.PRIORITIZED
    )
    existing_review = Review.objects.filter(reviewer=actor, task__in=full_rubric_tasks).last()
    if existing_review:
        return existing_review
    return acquire_lease(create_full_rubric_task(response, rubric, is_open=False), actor)


@transaction.atomic
def skip_review(review: Review, *, outside_expertise: bool) -> SkipResult:
    """Release the lease of `review`, so that its task goes to other reviewers. Submitted blind verdicts stay."""
    lock_review_queue(review.task.project)
    review.refresh_from_db()
    if review.state != Review.State.HELD:
        return SkipResult.UNCHANGED
    if review.committed:
        review.state = Review.State.DONE
    elif outside_expertise:
        review.state = Review.State.OUTSIDE
    else:
        review.state = Review.State.SKIPPED
    review.save()
    unblock_reviewer(review)
    if review.state == Review.State.OUTSIDE and _remove_subdomain_if_skipped_often(review):
        return SkipResult.SUBDOMAIN_REMOVED
    return SkipResult.OUTSIDE_EXPERTISE if outside_expertise else SkipResult.SKIPPED


@transaction.atomic
def skip_blind_tasks(project: Project, *, actor: User) -> None:
    """Permanently skip every blind task that hides verdicts from `actor`, so that `actor` can see all verdicts."""
    lock_review_queue(project)
    blocks = get_visibility_blocks(actor, project)
    block_reasons = set(blocks.values_list("reason", flat=True))
    skipped_fields = {"state": Review.State.SKIPPED, "expires_at": timezone.now()}
    for task in project.tasks.filter(response__in=blocks.values("response"), stream=Stream.AUDIT):
        if task.visibility_block_reason in block_reasons:
            Review.objects.update_or_create(task=task, reviewer=actor, defaults=skipped_fields)
    unblock_user(actor, VerdictVisibilityBlock.objects.filter(reason__in=block_reasons))
    record_audit_entry(project, "blind_tasks.given_up", actor=actor, tasks=len(block_reasons))


def _get_renewable_reviews(
    project: Project, user: User, queue_name: QueueName, excluded_review_ids: Collection[int]
) -> list[Review]:
    """Return the unfinished reviews of `user` in `queue_name` that can continue, oldest first."""
    hidden_response_ids = get_hidden_response_ids(user, project)
    can_continue = Q(committed=True) | Q(task__is_open=True, expires_at__gt=timezone.now())
    reviews = user.reviews.filter(
        can_continue, task__project=project, state=Review.State.HELD, task__stream__in=STREAMS_BY_QUEUE[queue_name]
    )
    return [
        review
        for review in reviews.exclude(id__in=excluded_review_ids).select_related("task").order_by("id")
        if review.task.stream == Stream.AUDIT or review.task.response_id not in hidden_response_ids
    ]


def _build_sampler(queue: ReviewQueue, user: User) -> TaskSampler:
    leased_reviews = Review.objects.filter(reviewer=user, state=Review.State.HELD, expires_at__gt=timezone.now())
    non_blind_reviews = leased_reviews.exclude(task__stream=Stream.AUDIT)
    return TaskSampler(
        queue=queue,
        subdomains=get_assigned_subdomains(queue.project, user),
        hidden_response_ids=get_hidden_response_ids(user, queue.project),
        revealed_response_ids=list(non_blind_reviews.values_list("task__response", flat=True)),
    )


def _find_open_task(
    sampler: TaskSampler, user: User, queue_name: QueueName, excluded_review_ids: list[int]
) -> Task | None:
    """Return the oldest existing task of `queue_name` that needs a reviewer and that `user` may review."""
    is_finished_or_excluded = ~Q(state=Review.State.HELD) | Q(committed=True) | Q(id__in=excluded_review_ids)
    earlier_reviews = Review.objects.filter(is_finished_or_excluded, task=OuterRef("id"), reviewer=user)
    reveals_no_hidden_verdict = Q(stream=Stream.AUDIT) | ~Q(response__in=sampler.hidden_response_ids)
    tasks = sampler.queue.project.tasks.filter(
        ~Exists(earlier_reviews),
        reveals_no_hidden_verdict,
        sampler.subdomain_filter,
        is_open=True,
        stream__in=STREAMS_BY_QUEUE[queue_name],
    )
    tasks = tasks.exclude(response__in=sampler.revealed_response_ids)
    return filter_tasks_with_capacity(tasks).order_by("id").first()


def _sample_task(sampler: TaskSampler, queue_name: QueueName) -> Task | None:
    """Create a task for `queue_name`. The mixed queue keeps blind checks at `audit_percent` of the sampled items."""
    if queue_name == "blind":
        return sampler.sample_audit_task()
    if queue_name == "disputes":
        return sampler.sample_dispute_task()
    queue = sampler.queue
    if should_sample_audit(queue.audited_count, queue.prioritized_count, queue.audit_percent / 100):
        return sampler.sample_audit_task() or sampler.sample_prioritized_task()
    return sampler.sample_prioritized_task()


def _close_stale_tasks(project: Project) -> None:
    """Close the open tasks whose rubric is on hold, replaced or rejected. Their items can be sampled again later."""
    open_holds = Hold.objects.filter(query=OuterRef("rubric__query"), released=False)
    is_current_checklist = Q(Exists(Response.objects.filter(id=OuterRef("response"), checklist=OuterRef("rubric"))))
    is_replaced = Q(rubric__current_for=None) & ~is_current_checklist
    is_stale = Q(Exists(open_holds)) | is_replaced | Q(rubric__status=Rubric.Status.REJECTED)
    stale_tasks = list(project.tasks.filter(is_stale, is_open=True))
    if stale_tasks:
        project.tasks.filter(id__in=[task.id for task in stale_tasks]).update(is_open=False)
        delete_visibility_blocks([task.visibility_block_reason for task in stale_tasks])


def _remove_subdomain_if_skipped_often(review: Review) -> bool:
    """Unassign the sub-domain of `review` from its reviewer, and return True, at `MAX_OUTSIDE_EXPERTISE_SKIPS` skips.

    Only the skips since the reviewer's assignment last changed are counted.
    """
    project = review.task.project
    subdomain = review.task.subdomain
    if not subdomain:
        return False
    membership = project.memberships.filter(user=review.reviewer).first()
    if membership is None:
        return False
    assignment = Assignment.objects.filter(membership=membership).first()
    skipped_reviews = Review.objects.filter(
        reviewer=review.reviewer, state=Review.State.OUTSIDE, task__project=project, task__subdomain=subdomain
    )
    if assignment:
        skipped_reviews = skipped_reviews.filter(updated_at__gt=assignment.updated_at)
    if skipped_reviews.count() < MAX_OUTSIDE_EXPERTISE_SKIPS:
        return False
    current_subdomains = assignment.subdomains if assignment else get_subdomain_names(project)
    remaining_subdomains = sorted(set(current_subdomains) - {subdomain, ""})
    Assignment.objects.update_or_create(membership=membership, defaults={"subdomains": remaining_subdomains})
    record_audit_entry(project, "assignment.narrowed", actor=review.reviewer, subdomain=subdomain)
    return True
