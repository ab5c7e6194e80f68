"""Leases on review tasks. The caller provides the transaction, and calls `lock_review_queue` first."""

from datetime import timedelta

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from annotation.models import Review, ReviewQueue, Task
from apter.errors import InvalidInputError
from judging.actions.visibility import block_user, delete_visibility_blocks, unblock_user
from judging.models import VerdictVisibilityBlock
from workspace.models import Project, User

LEASE_DURATION = timedelta(minutes=10)


def lock_review_queue(project: Project) -> ReviewQueue:
    """Return the queue of `project`, created if necessary, with its row locked until the transaction ends."""
    queue, _ = ReviewQueue.objects.select_for_update().get_or_create(project=project)
    queue.project = project
    return queue


def filter_tasks_with_capacity(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Return the `tasks` whose submitted reviews and unexpired leases number fewer than their `overlap`."""
    is_leased = Q(reviews__state=Review.State.HELD, reviews__expires_at__gt=timezone.now())
    is_submitted = Q(reviews__state=Review.State.DONE) | Q(reviews__committed=True)
    counted_tasks = tasks.annotate(review_count=Count("reviews", filter=is_leased | is_submitted))
    return counted_tasks.filter(review_count__lt=F("overlap"))


def acquire_lease(task: Task, user: User) -> Review:
    """Create or renew the lease of `user` on `task`. A blind task hides the response's verdicts from `user`."""
    lease_fields = {"state": Review.State.HELD, "expires_at": timezone.now() + LEASE_DURATION}
    review, _ = Review.objects.update_or_create(task=task, reviewer=user, defaults=lease_fields)
    review.reviewer = user  # Saves a query when the row already existed.
    if review.stage == "blind":
        block_user(user, task.response_id, task.visibility_block_reason)
    return review


def reacquire_review(review: Review) -> None:
    """Lease the task of the submitted or skipped `review` to its reviewer again, and refresh `review`."""
    if review.stage == "blind" and review.expires_at <= timezone.now():
        raise InvalidInputError("This blind check was released, and you could have seen its verdicts since then.")
    needs_capacity = review.state != Review.State.DONE and review.task.is_open
    if needs_capacity and not filter_tasks_with_capacity(Task.objects.filter(id=review.task_id)).exists():
        raise InvalidInputError("This task is now assigned to another reviewer.")
    acquire_lease(review.task, review.reviewer)
    review.refresh_from_db()


def unblock_reviewer(review: Review) -> None:
    """Stop hiding verdicts from the reviewer of `review` on account of its task."""
    unblock_user(review.reviewer, VerdictVisibilityBlock.objects.filter(reason=review.task.visibility_block_reason))


def close_task_if_complete(task: Task) -> None:
    """Close `task` and delete its visibility blocks, if it has `overlap` submitted reviews."""
    submitted_reviews = task.reviews.filter(Q(state=Review.State.DONE) | Q(committed=True))
    if submitted_reviews.count() >= task.overlap:
        Task.objects.filter(id=task.id).update(is_open=False)
        delete_visibility_blocks([task.visibility_block_reason])
