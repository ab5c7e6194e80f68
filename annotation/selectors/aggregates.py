"""Project-wide aggregates that depend on labels. In a large project they are cached."""

from collections.abc import Sequence
from typing import NamedTuple

from annotation.selectors.agreement import CorrectedFailureRate, LabelSet, measure_overall_agreement
from annotation.selectors.team import count_review_progress
from workspace.aggregate_cache import MIN_GROUP_SIZE, CachedAggregate
from workspace.models import Project


class CorrectedFailureRates(NamedTuple):
    rates: list[tuple[str | None, CorrectedFailureRate]]
    """Pairs of a criterion ID (None for all criteria) and its rate. The cache is JSON, which has no null keys."""
    has_imported_labels: bool


@CachedAggregate
def get_corrected_failure_rates(
    project: Project, model: str, hidden_response_ids: Sequence[int]
) -> CorrectedFailureRates:
    """Return the judge's failure rates on the responses of `model` (empty for all), corrected by the blind labels."""
    label_set = LabelSet(project, hidden_response_ids)
    rates = label_set.compute_corrected_failure_rates(model)
    return CorrectedFailureRates(list(rates.items()), label_set.has_imported_labels)


def _remove_small_groups(result: CorrectedFailureRates) -> CorrectedFailureRates:
    rates = [(criterion, rate) for criterion, rate in result.rates if rate.total_count >= MIN_GROUP_SIZE]
    return result._replace(rates=rates)


get_corrected_failure_rates.suppress_small_groups = _remove_small_groups


@CachedAggregate
def get_review_progress(project: Project, _argument: str, _hidden_response_ids: Sequence[int]) -> dict[str, int]:
    return count_review_progress(project)


@CachedAggregate
def has_trusted_judge(project: Project, _argument: str, hidden_response_ids: Sequence[int]) -> bool:
    """Return whether the blind labels show that any judge of `project` can be trusted."""
    label_set = LabelSet(project, hidden_response_ids)
    if not label_set.labeled_items:
        return False
    agreements = (measure_overall_agreement(label_set.compare_with_judge(judge)) for judge in project.judges.all())
    return any(agreement.trusted for agreement in agreements)
