"""Bounding the defect rate of a batch, from a random sample drawn without replacement."""

import math
from bisect import bisect_left

SIGNIFICANCE_LEVEL = 0.05


def compute_defect_rate_bound(defect_count: int, sample_size: int, batch_size: int) -> float:
    """Compute the exact one-sided 95% upper bound on a batch's defect rate, given `defect_count` in the sample."""

    def is_rejected(batch_defect_count: int) -> bool:
        p_value = _compute_hypergeometric_cdf(defect_count, sample_size, batch_defect_count, batch_size)
        return p_value <= SIGNIFICANCE_LEVEL

    valid_count = sample_size - defect_count
    possible_defect_counts = range(defect_count, batch_size - valid_count + 1)
    first_rejected_index = bisect_left(possible_defect_counts, True, key=is_rejected)
    return possible_defect_counts[first_rejected_index - 1] / batch_size


def compute_sample_size(allowed_defects: int, max_defect_rate: float, batch_size: int) -> int:
    """Compute the smallest sample in which `allowed_defects` keeps the bound within `max_defect_rate`.

    Return `batch_size` if no smaller sample is enough. The size must be fixed in advance: sampling until the bound
    passes would accept far more than 5% of the batches that exceed the limit.
    """

    def is_large_enough(sample_size: int) -> bool:
        return compute_defect_rate_bound(allowed_defects, sample_size, batch_size) <= max_defect_rate

    min_size = min(allowed_defects + 1, batch_size)
    return min_size + bisect_left(range(min_size, batch_size), True, key=is_large_enough)


def _compute_hypergeometric_cdf(max_defects: int, sample_size: int, batch_defect_count: int, batch_size: int) -> float:
    """Compute the probability that a sample has at most `max_defects` of the batch's `batch_defect_count` defects."""
    batch_valid_count = batch_size - batch_defect_count
    log_sample_count = _compute_log_binomial(batch_size, sample_size)
    probability = 0.0
    for defect_count in range(max(0, sample_size - batch_valid_count), min(max_defects, batch_defect_count) + 1):
        log_defect_combinations = _compute_log_binomial(batch_defect_count, defect_count)
        log_valid_combinations = _compute_log_binomial(batch_valid_count, sample_size - defect_count)
        probability += math.exp(log_defect_combinations + log_valid_combinations - log_sample_count)
    return probability


def _compute_log_binomial(n: int, k: int) -> float:
    """Compute the natural logarithm of `n` choose `k`."""
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
