"""Reads of how rubrics use the framework's criteria."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count

from criteria.selectors.framework import get_criterion_names, get_draft_criteria
from rubrics.models import Item, Rubric
from rubrics.selectors.gaps import count_routed_queries
from rubrics.selectors.items import get_current_items, get_stale_items
from workspace.models import Project

MAX_LISTED_ITEMS = 20


class AffectedCriterion(NamedTuple):
    code: str
    name: str
    rubric_count: int
    is_removed: bool
    """Whether it was retired without a successor, so that its items cannot be rewritten."""


@dataclass(frozen=True)
class PublishImpact:
    """The current items and rubrics that publishing the draft would make stale."""

    item_count: int
    rubric_count: int
    approved_rubric_count: int
    criteria: list[AffectedCriterion]


@dataclass(frozen=True)
class CriterionUsage:
    latest_items: list[Item]
    current_item_count: int
    current_rubric_count: int
    all_versions_item_count: int
    routed_query_count: int


def get_publish_impact(project: Project) -> PublishImpact:
    draft_criteria = {criterion.id: criterion for criterion in get_draft_criteria(project)}
    stale_items = get_stale_items(project, draft_criteria)
    approved_items = stale_items.filter(rubric__status=Rubric.Status.APPROVED)
    rubric_counts = stale_items.order_by("criterion").values_list("criterion").annotate(Count("rubric", distinct=True))
    names = get_criterion_names(project)
    removed_codes = set(project.nodes.filter(retired=True, successors=None).values_list("code", flat=True))
    return PublishImpact(
        item_count=stale_items.count(),
        rubric_count=stale_items.values("rubric").distinct().count(),
        approved_rubric_count=approved_items.values("rubric").distinct().count(),
        criteria=[
            AffectedCriterion(code, names[code], rubric_count, is_removed=code in removed_codes)
            for code, rubric_count in rubric_counts
        ],
    )


def get_criterion_usage(project: Project, code: str) -> CriterionUsage:
    """Count the uses of the criterion `code`, and list up to MAX_LISTED_ITEMS of its current items."""
    current_items = get_current_items(project).filter(criterion=code)
    counts = current_items.aggregate(item_count=Count("id"), rubric_count=Count("rubric", distinct=True))
    return CriterionUsage(
        latest_items=list(current_items.select_related("rubric__query").order_by("-id")[:MAX_LISTED_ITEMS]),
        current_item_count=counts["item_count"],
        current_rubric_count=counts["rubric_count"],
        all_versions_item_count=Item.objects.filter(criterion=code, rubric__query__project=project).count(),
        routed_query_count=count_routed_queries(project, code),
    )
