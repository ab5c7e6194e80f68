"""95% confidence intervals for means of per-query values, such as scores or paired differences in score."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from apter.stats.intervals import Z_95, Interval

_T_95_BY_DEGREES_OF_FREEDOM = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}


def compute_macro_mean(groups: Iterable[Sequence[float]], min_sum_of_squares: float = 1) -> Interval | None:
    """Compute the unweighted mean of the means of `groups`, with a t interval. Return None if all groups are empty.

    Each group's sum of squared deviations is at least `min_sum_of_squares`, so that identical values do not give an
    interval of zero width. The default is as if one query differed by a whole point.
    """
    samples = [values for values in groups if values]
    if not samples:
        return None
    macro_mean = fmean(map(fmean, samples))
    variances = [_compute_variance_of_mean(values, min_sum_of_squares) / len(samples) ** 2 for values in samples]
    total_variance = sum(variances)

    # The Welch-Satterthwaite approximation of the degrees of freedom.
    welch_denominator = sum(
        variance**2 / max(1, len(values) - 1) for variance, values in zip(variances, samples, strict=True)
    )
    if not welch_denominator:
        return Interval(macro_mean, macro_mean, macro_mean)
    degrees_of_freedom = round(total_variance**2 / welch_denominator)
    half_width = _get_t_critical_value(degrees_of_freedom) * math.sqrt(total_variance)
    return Interval(macro_mean, macro_mean - half_width, macro_mean + half_width)


def _compute_variance_of_mean(values: Sequence[float], min_sum_of_squares: float) -> float:
    mean = fmean(values)
    sum_of_squares = max(min_sum_of_squares, sum((value - mean) ** 2 for value in values))
    sample_variance = sum_of_squares / max(1, len(values) - 1)
    return sample_variance / len(values)


def _get_t_critical_value(degrees_of_freedom: int) -> float:
    """Return the two-sided 95% value of Student's t. From 5 `degrees_of_freedom`, Fisher's expansion is within 1%."""
    if degrees_of_freedom in _T_95_BY_DEGREES_OF_FREEDOM:
        return _T_95_BY_DEGREES_OF_FREEDOM[degrees_of_freedom]
    first_order_term = (Z_95**3 + Z_95) / (4 * degrees_of_freedom)
    second_order_term = (5 * Z_95**5 + 16 * Z_95**3 + 3 * Z_95) / (96 * degrees_of_freedom**2)
    return Z_95 + first_order_term + second_order_term
