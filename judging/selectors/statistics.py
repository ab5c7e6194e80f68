"""Statistics over effective verdicts: failure rates, and items that do not discriminate."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Count, F, Q, QuerySet

from apter.stats.intervals import Rate, compute_rate
from judging.selectors.verdicts import IS_FAILURE, get_effective_verdicts
from workspace.models import Project

MIN_UNIFORM_RESPONSE_COUNT = 4


def get_uniform_items(
    project: Project, query_id: int | None = None, hidden_response_ids: Sequence[int] = ()
) -> QuerySet[Any]:
    """Return the current items that all of at least `MIN_UNIFORM_RESPONSE_COUNT` responses pass, or all fail.

    Each row is a dict with `item_text`, `query_id`, `query_text`, `response_count` and `failed_count`.
    """
    rows = _get_scored_verdicts(project, query_id, hidden_response_ids).values(
        "item_version",
        item_text=F("item_version__text"),
        query_id=F("item_version__query"),
        query_text=F("item_version__query__text"),
    )
    rows = rows.annotate(response_count=Count("id"), failed_count=Count("id", filter=IS_FAILURE))
    is_uniform = Q(failed_count=0) | Q(failed_count=F("response_count"))
    return rows.filter(is_uniform, response_count__gte=MIN_UNIFORM_RESPONSE_COUNT).order_by("item_version")


def compute_failure_rates(
    project: Project, model: str = "", hidden_response_ids: Sequence[int] = ()
) -> dict[str, Rate]:
    """Compute, by criterion ID, the fraction of responses from `model` (or from any, if empty) that fail it.

    Responses to one query are correlated, so the intervals treat each query as a cluster.
    """
    effective_verdicts = _get_scored_verdicts(project, None, hidden_response_ids)
    if model:
        effective_verdicts = effective_verdicts.filter(response__model=model)
    rows = effective_verdicts.values_list("criterion", "response__query").annotate(
        failed_count=Count("response", filter=IS_FAILURE, distinct=True),
        response_count=Count("response", distinct=True),
    )
    clusters_by_criterion = defaultdict(list)
    for criterion_id, _query_id, failed_count, response_count in rows:
        clusters_by_criterion[criterion_id].append((failed_count, response_count))
    return {criterion_id: compute_rate(clusters) for criterion_id, clusters in clusters_by_criterion.items()}


def _get_scored_verdicts(project: Project, query_id: int | None, hidden_response_ids: Sequence[int]) -> QuerySet[Any]:
    """Return the effective verdicts that a statistic may include: scored, and not on a rollout."""
    effective_verdicts = get_effective_verdicts(project, query_id, hidden_response_ids)
    return effective_verdicts.filter(met__isnull=False, response__rollout=False)
