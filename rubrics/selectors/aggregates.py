"""Counts over all rubrics of a project, cached for large projects.

CachedAggregate passes every function an argument and the hidden response IDs. These counts depend on neither.
"""

from collections.abc import Sequence

from django.db.models import Count

from criteria.selectors.framework import get_latest_release
from rubrics.selectors.items import get_current_items, get_stale_items, get_unlinked_items
from rubrics.selectors.queries import count_queries_by_state, get_queries_with_items
from workspace.aggregate_cache import PROJECT_SIZE_QUERYSETS, CachedAggregate
from workspace.models import Project

PROJECT_SIZE_QUERYSETS.append(lambda project: project.queries.all())


@CachedAggregate
def get_state_counts(project: Project, _argument: str, _hidden_response_ids: Sequence[int]) -> dict[str, int]:
    return count_queries_by_state(project)


@CachedAggregate
def get_outdated_rubric_counts(project: Project, _argument: str, _hidden_response_ids: Sequence[int]) -> dict[str, int]:
    """Count the rubrics that have `stale` items, and those that have `unlinked` items."""
    release = get_latest_release(project)
    if not release:
        return {"stale": 0, "unlinked": 0}
    return {
        "stale": get_queries_with_items(project, get_stale_items(project, release.criteria)).count(),
        "unlinked": get_queries_with_items(project, get_unlinked_items(release)).count(),
    }


@CachedAggregate
def get_item_counts_by_criterion(
    project: Project, _argument: str, _hidden_response_ids: Sequence[int]
) -> dict[str, int]:
    return dict(get_current_items(project).order_by().values_list("criterion").annotate(Count("id")))
