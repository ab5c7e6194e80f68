"""Correcting a rate for the judge's errors, using a random sample of blind labels."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from apter.stats.intervals import (
    BernoulliTrial,
    Interval,
    Rate,
    combine_intervals,
    compute_design_effect,
    compute_difference_interval,
    compute_weighted_proportion,
    compute_weighted_rate,
    compute_wilson_interval,
)

GRID_SIZE = 100


class AuditLabel(NamedTuple):
    """Whether the judge and the reviewers marked one item as positive: met, or failed, whichever the rate counts."""

    query: Hashable
    judge: bool | None
    reviewer: bool
    weight: float = 1


def compute_corrected_rate(verdict_counts: Mapping[bool | None, int], labels: Sequence[AuditLabel]) -> Interval:
    """Estimate the true positive fraction of a population from `labels` sampled from it, stratified by judge verdict.

    `verdict_counts` has the number of items in the population for each verdict: True, False or None (unscored).
    """
    population_size = sum(verdict_counts.values())
    if not population_size:
        return compute_wilson_interval(0, 0)
    strata = {
        verdict: [
            BernoulliTrial(label.query, label.reviewer, label.weight) for label in labels if label.judge is verdict
        ]
        for verdict in verdict_counts
    }
    design_effect = compute_design_effect(list(strata.values()))
    return combine_intervals(
        (item_count / population_size, _estimate_stratum_rate(verdict, strata[verdict], design_effect))
        for verdict, item_count in verdict_counts.items()
    )


def compute_rogan_gladen_estimate(judged_rate: Interval, labels: Sequence[AuditLabel]) -> Interval | None:
    """Estimate the true rate behind `judged_rate`, using `labels` from a different population.

    The Rogan-Gladen estimator assumes that the judge's true and false positive rates are the same in both populations.
    Return None unless `labels` has both classes and the true positive rate exceeds the false positive rate.
    """
    true_positive_rate = _compute_judge_positive_rate([label for label in labels if label.reviewer is True])
    false_positive_rate = _compute_judge_positive_rate([label for label in labels if label.reviewer is False])
    youden_index = true_positive_rate.value - false_positive_rate.value
    if not true_positive_rate.total or not false_positive_rate.total or youden_index <= 0:
        return None
    estimate = min(1.0, max(0.0, (judged_rate.value - false_positive_rate.value) / youden_index))

    # The interval spans the true rates on a grid whose predicted judged rate is consistent with the observed one.
    consistent_rates = [estimate]
    for grid_index in range(GRID_SIZE + 1):
        true_rate = grid_index / GRID_SIZE
        predicted_rate = combine_intervals([(true_rate, true_positive_rate), (1 - true_rate, false_positive_rate)])
        difference = compute_difference_interval(predicted_rate, judged_rate)
        if difference.low <= 0 <= difference.high:
            consistent_rates.append(true_rate)
    grid_step = 1 / GRID_SIZE
    return Interval(estimate, max(0.0, min(consistent_rates) - grid_step), min(1.0, max(consistent_rates) + grid_step))


def _estimate_stratum_rate(verdict: bool | None, trials: Sequence[BernoulliTrial], design_effect: float) -> Interval:
    """Estimate the true rate among the items with this judge `verdict`. With no `trials`, the estimate is `verdict`."""
    if not trials:
        return Interval(0.5 if verdict is None else float(verdict), 0, 1)
    proportion, effective_sample_size = compute_weighted_proportion(trials)
    return compute_wilson_interval(proportion, effective_sample_size / design_effect)


def _compute_judge_positive_rate(labels: Sequence[AuditLabel]) -> Rate:
    return compute_weighted_rate([BernoulliTrial(label.query, bool(label.judge), label.weight) for label in labels])
