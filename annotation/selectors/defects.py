"""Reported defects and their counts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from annotation.models import Defect, DefectLevel, Label, Review
from rubrics.models import Item
from workspace.models import Project


def get_defects(project: Project) -> QuerySet[Any]:
    """Return the defects of `project`, newest first.

    The annotation `is_still_present` says whether the query's current rubric still has the defective item or,
    for a rubric defect, whether the rubric has yet to be rewritten.
    """
    current_items = Item.objects.filter(
        rubric=OuterRef("hold__query__rubric"), item_version=OuterRef("hold__item_version")
    )
    is_unresolved_rubric_defect = Q(hold__item_version=None, hold__resolved_by=None)
    return (
        Defect.objects.filter(hold__query__project=project)
        .select_related("hold__query", "hold__item_version", "job")
        .annotate(is_still_present=Q(Exists(current_items)) | is_unresolved_rubric_defect)
        .order_by("-id")
    )


def get_pending_defects(review: Review) -> list[Defect]:
    """Return the defects that `review` reported and that nobody has fixed or dismissed."""
    if not review.defects.exists():
        return []
    return list(get_defects(review.task.project).filter(review=review, is_still_present=True, hold__released=False))


def count_defects_by_level(project: Project, hidden_response_ids: Sequence[int] = ()) -> dict[str, int]:
    """Count the defects of each `DefectLevel`, without dismissed ones and labels on `hidden_response_ids`.

    An answer or judge defect counts once for each response and item, however many reviewers reported it.
    """
    labels = Label.objects.filter(response__query__project=project).exclude(defect="")
    visible_labels = labels.exclude(response__in=hidden_response_ids)
    distinct_rows = visible_labels.values_list("defect", "response", "item_version").distinct()
    label_counts = Counter(level for level, _, _ in distinct_rows)
    defect_counts = Defect.objects.filter(hold__query__project=project, hold__dismissed=False).aggregate(
        rubric=Count("id", filter=Q(hold__item_version=None)), criterion=Count("hold__item_version")
    )
    return {level: label_counts[level] for level in DefectLevel.values} | defect_counts
