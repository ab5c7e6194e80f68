"""95% confidence intervals for rates whose trials are clustered by query."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Z_95 = 1.959964


@dataclass(frozen=True)
class Interval:
    """A point estimate with its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Rate(Interval):
    """A proportion with its 95% confidence interval, and the counts that it was computed from."""

    hits: int
    total: int
    trials: float
    """The effective sample size: the number of independent trials that would give the same interval."""


class BernoulliTrial(NamedTuple):
    """One binary outcome, with the query that is its cluster and its sampling weight."""

    query: Hashable
    hit: bool
    weight: float = 1


class WeightedProportion(NamedTuple):
    proportion: float
    effective_sample_size: float


def compute_wilson_interval(proportion: float, trial_count: float) -> Interval:
    """Compute the Wilson score interval of `proportion` in `trial_count` trials. With no trials it spans 0 to 1."""
    if not trial_count:
        return Interval(0.5, 0, 1)
    correction = Z_95 * Z_95 / trial_count
    center = (proportion + correction / 2) / (1 + correction)
    half_width = math.sqrt(proportion * (1 - proportion) * correction + correction * correction / 4) / (1 + correction)
    # Clamped, so that rounding error cannot put `proportion` outside its interval.
    low = max(0.0, min(proportion, center - half_width))
    high = min(1.0, max(proportion, center + half_width))
    return Interval(proportion, low, high)


def compute_rate(groups: Iterable[tuple[int, int]]) -> Rate:
    """Compute the pooled rate of `groups`, the (hits, total) of each query.

    The interval is Wilson's, with the trial count divided by the design effect of the clustering.
    """
    clusters = [(hits, total) for hits, total in groups if total]
    hit_count = sum(hits for hits, _ in clusters)
    trial_count = sum(total for _, total in clusters)
    proportion = hit_count / trial_count if trial_count else 0
    design_effect = _estimate_cluster_design_effect(clusters, proportion, trial_count)
    return _build_rate(proportion, hit_count, trial_count, trial_count / design_effect)


def compute_weighted_rate(trials: Sequence[BernoulliTrial]) -> Rate:
    """Compute a rate as `compute_rate` does, from `trials` that were sampled with unequal probabilities."""
    hits_by_query = defaultdict(list)
    for trial in trials:
        hits_by_query[trial.query].append(trial.hit)
    unweighted_rate = compute_rate((sum(hits), len(hits)) for hits in hits_by_query.values())
    if not trials:
        return unweighted_rate
    proportion, kish_sample_size = compute_weighted_proportion(trials)
    effective_sample_size = unweighted_rate.trials * kish_sample_size / unweighted_rate.total
    return _build_rate(proportion, unweighted_rate.hits, unweighted_rate.total, effective_sample_size)


def compute_weighted_proportion(trials: Sequence[BernoulliTrial]) -> WeightedProportion:
    """Compute the weighted proportion of hits in `trials`, and Kish's effective sample size."""
    total_weight = sum(trial.weight for trial in trials)
    if not total_weight:
        return WeightedProportion(0, 0)
    hit_weight = sum(trial.weight for trial in trials if trial.hit)
    total_squared_weight = sum(trial.weight**2 for trial in trials)
    return WeightedProportion(hit_weight / total_weight, total_weight**2 / total_squared_weight)


def compute_design_effect(strata: Sequence[Sequence[BernoulliTrial]]) -> float:
    """Compute the factor, at least 1, by which correlation within queries increases the variance.

    It is pooled over `strata`, each of which has its own rate.
    """
    residual_by_query: dict[Hashable, float] = defaultdict(float)
    independent_variance = 0.0
    for trials in strata:
        proportion = compute_weighted_proportion(trials).proportion
        for trial in trials:
            outcome = 1 if trial.hit else 0
            residual = trial.weight * (outcome - proportion)
            residual_by_query[trial.query] += residual
            independent_variance += residual**2
    if not independent_variance:
        return 1.0
    clustered_variance = sum(residual**2 for residual in residual_by_query.values())
    return max(1.0, clustered_variance / independent_variance)


def combine_intervals(weighted_intervals: Iterable[tuple[float, Interval]]) -> Interval:
    """Compute the weighted sum of independent proportions, given as (weight, interval) pairs.

    It uses the method of variance estimates recovery (MOVER).
    """
    terms = list(weighted_intervals)
    value = sum(weight * interval.value for weight, interval in terms)
    lower_margin = math.hypot(*(weight * (interval.value - interval.low) for weight, interval in terms))
    upper_margin = math.hypot(*(weight * (interval.high - interval.value) for weight, interval in terms))
    return Interval(value, max(0.0, value - lower_margin), min(1.0, value + upper_margin))


def compute_difference_interval(first: Interval, second: Interval) -> Interval:
    """Compute `first` minus `second` for two independent estimates, by MOVER."""
    value = first.value - second.value
    lower_margin = math.hypot(first.value - first.low, second.high - second.value)
    upper_margin = math.hypot(first.high - first.value, second.value - second.low)
    return Interval(value, value - lower_margin, value + upper_margin)


def _build_rate(proportion: float, hit_count: int, trial_count: int, effective_sample_size: float) -> Rate:
    interval = compute_wilson_interval(proportion, effective_sample_size)
    return Rate(interval.value, interval.low, interval.high, hit_count, trial_count, effective_sample_size)


def _estimate_cluster_design_effect(clusters: list[tuple[int, int]], proportion: float, trial_count: int) -> float:
    """Estimate the design effect of `clusters`, the (hits, total) of each query, whose pooled rate is `proportion`.

    Where the data cannot show the correlation within a query, it is assumed to be 1, which gives the widest interval.
    """
    if not trial_count:
        return 1
    cluster_count = len(clusters)
    if cluster_count < 2 or proportion in (0, 1):
        return sum(size * size for _, size in clusters) / trial_count
    squared_residuals = sum((hits - proportion * size) ** 2 for hits, size in clusters)
    clustered_variance = squared_residuals * cluster_count / (cluster_count - 1)
    binomial_variance = trial_count * proportion * (1 - proportion)
    return max(1.0, clustered_variance / binomial_variance * (trial_count - 1) / trial_count)
