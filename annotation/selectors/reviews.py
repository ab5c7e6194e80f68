"""Reviews and their labels, and whether a blind check hides them."""

from typing import Any

from django.db.models import OuterRef, Prefetch, QuerySet, Subquery

from annotation.models import Label, Review
from apter.errors import InvalidInputError
from judging.models import Response
from judging.selectors.visibility import get_hidden_response_ids
from rubrics.models import Item
from workspace.models import Project, User


def get_user_reviews(project: Project, user: User) -> QuerySet[Review]:
    reviews = user.reviews.filter(task__project=project)
    return reviews.select_related("task__response__query", "task__project", "task__rubric")


def get_review_history(project: Project, user: User) -> QuerySet[Review]:
    """Return the reviews that `user` has submitted or skipped, latest first, with their labels and defects."""
    reviews = user.reviews.filter(task__project=project).exclude(state=Review.State.HELD, committed=False)
    labels = Prefetch("labels", _annotate_item_weight(Label.objects.order_by("id")))
    return (
        reviews.select_related("task__response__query")
        .prefetch_related(labels, "defects__hold")
        .order_by("-updated_at")
    )


def get_visible_labels(project: Project, user: User) -> QuerySet[Label]:
    """Return the labels of `project`, except on the responses that a blind check hides from `user`."""
    labels = Label.objects.filter(response__query__project=project)
    return labels.exclude(response__in=get_hidden_response_ids(user, project))


def get_response_labels(response: Response) -> QuerySet[Any]:
    """Return the labels on `response`, ordered by item, each annotated with the item's `weight`."""
    labels = _annotate_item_weight(response.labels.select_related("item_version"))
    return labels.order_by("item_version", "reviewer")


def get_reviews_with_notes(response: Response) -> QuerySet[Review]:
    return Review.objects.filter(task__response=response).exclude(note="").select_related("reviewer")


def is_review_hidden(review: Review) -> bool:
    """Return whether showing `review` would reveal verdicts that a blind check hides from its reviewer."""
    if review.stage in ("blind", "revealed"):
        return False
    return review.task.response_id in get_hidden_response_ids(review.reviewer, review.task.project)


def require_review_visible(review: Review) -> None:
    if is_review_hidden(review):
        raise InvalidInputError("This response is part of a blind check that is open to you. Finish that first.")


def _annotate_item_weight(labels: QuerySet[Label]) -> QuerySet[Any]:
    """Annotate `labels` with the `weight` that their item has in its latest rubric version."""
    items = Item.objects.filter(item_version=OuterRef("item_version")).order_by("-id")
    return labels.annotate(weight=Subquery(items.values("weight")[:1]))
