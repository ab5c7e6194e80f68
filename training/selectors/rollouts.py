"""The stored rollouts and SFT samples of a run that a member may see."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from annotation.models import Stream
from training.models import Run, SftSample, StoredRollout
from training.selectors.runs import build_valid_item_filter

IS_HEATMAP_ROLLOUT = Q(kind__in=[StoredRollout.Kind.FAILED, StoredRollout.Kind.PASSED])


def get_visible_rollouts(run: Run, hidden_response_ids: list[int]) -> QuerySet[StoredRollout]:
    """Return the run's stored rollouts, except `hidden_response_ids` and those with a pending blind check."""
    pending_response_ids = run.project.tasks.filter(stream=Stream.AUDIT, is_open=True).values("response")
    rollouts = StoredRollout.objects.filter(step__run=run)
    return rollouts.exclude(response__in=pending_response_ids).exclude(response__in=hidden_response_ids)


def filter_heatmap_rollouts(rollouts: QuerySet[StoredRollout], criteria: Collection[str]) -> QuerySet[StoredRollout]:
    """Return the `rollouts` that were stored for the heat map cells of `criteria`, failures first."""
    matching = rollouts.filter(IS_HEATMAP_ROLLOUT, build_valid_item_filter(), criterion__in=criteria)
    return matching.order_by("kind", "-step__number", "id")


def filter_review_rollouts(rollouts: QuerySet[StoredRollout]) -> QuerySet[StoredRollout]:
    """Return the `rollouts` that were stored at random or because their reward jumped, newest step first."""
    return rollouts.exclude(IS_HEATMAP_ROLLOUT).order_by("-step__number", "id")


def get_visible_sft_samples(run: Run, hidden_response_ids: list[int]) -> QuerySet[SftSample]:
    """Return the run's SFT samples, except those for a query that has a response in `hidden_response_ids`."""
    hidden_queries = run.project.queries.filter(responses__in=hidden_response_ids)
    return SftSample.objects.filter(step__run=run).exclude(rubric__query__in=hidden_queries)
