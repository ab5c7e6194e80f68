"""Aggregates over all of a project's responses and verdicts, which are cached for large projects."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Q

from apter.stats.intervals import Rate
from judging.selectors.responses import get_responses
from judging.selectors.statistics import compute_failure_rates
from workspace.aggregate_cache import MIN_GROUP_SIZE, PROJECT_SIZE_QUERYSETS, CachedAggregate
from workspace.models import Project

PROJECT_SIZE_QUERYSETS.append(get_responses)


@dataclass(frozen=True)
class VerdictCounts:
    total_count: int = 0
    unscored_count: int = 0
    disagreement_count: int = 0


@CachedAggregate
def get_response_models(project: Project, _argument: str, hidden_response_ids: Sequence[int]) -> dict[str, bool]:
    """Map the name of each model that has responses to whether any of them is not a rollout."""
    model_names = get_responses(project).exclude(model="").order_by("model").values_list("model")
    rows = model_names.annotate(non_rollout_count=Count("id", filter=Q(rollout=False)))
    return {name: non_rollout_count > 0 for name, non_rollout_count in rows}


def get_non_rollout_models(project: Project) -> list[str]:
    """Return the names of the models that have a response that is not a rollout."""
    return [name for name, has_non_rollout in get_response_models(project).items() if has_non_rollout]


@CachedAggregate
def get_failure_rates(project: Project, model: str, hidden_response_ids: Sequence[int]) -> dict[str, Rate]:
    """Return `compute_failure_rates` for `model`, through the aggregate cache."""
    return compute_failure_rates(project, model, hidden_response_ids)


def _drop_small_rates(rates: dict[str, Rate]) -> dict[str, Rate]:
    """Drop the rates over so few responses that a hidden response's verdict could be inferred from them."""
    return {criterion_id: rate for criterion_id, rate in rates.items() if rate.total >= MIN_GROUP_SIZE}


get_failure_rates.suppress_small_groups = _drop_small_rates


@CachedAggregate
def count_verdicts_by_judge(
    project: Project, _argument: str, hidden_response_ids: Sequence[int]
) -> dict[int, VerdictCounts]:
    """Count each judge's verdicts, by judge ID."""
    counts_by_judge = {}
    for judge in project.judges.all():
        counts = judge.verdicts.aggregate(
            total_count=Count("id"),
            unscored_count=Count("id", filter=Q(met=None)),
            disagreement_count=Count("id", filter=Q(has_member_disagreement=True)),
        )
        counts_by_judge[judge.id] = VerdictCounts(**counts)
    return counts_by_judge
