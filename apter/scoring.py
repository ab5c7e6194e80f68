"""The rubric score of a response."""

from collections.abc import Iterable, Sequence


def score(verdicts: Iterable[tuple[float, bool | None]]) -> float | None:
    """Compute a response's score from `verdicts`, the (weight, met) of each rubric item.

    The score is the sum of the met weights divided by the sum of the positive weights. With only penalty items it is
    1 minus the fraction of the penalties incurred. Return None if any item is unscored, or if there are no items.
    """
    weighted_verdicts = list(verdicts)
    if not weighted_verdicts or any(met is None for _, met in weighted_verdicts):
        return None
    earned_weight = sum(weight for weight, met in weighted_verdicts if met)
    positive_weight = sum(weight for weight, _ in weighted_verdicts if weight > 0)
    if positive_weight:
        return earned_weight / positive_weight
    penalty_weight = sum(-weight for weight, _ in weighted_verdicts)
    return 1 + earned_weight / penalty_weight


def compute_score_effects(weights: Sequence[float]) -> list[float]:
    """Compute, for each of a rubric's `weights`, how much the score changes when that item's verdict is inverted."""
    denominator = sum(weight for weight in weights if weight > 0) or -sum(weights)
    return [abs(weight) / denominator for weight in weights]


def is_failure(weight: float, met: bool | None) -> bool:
    """Return whether a positive item is unmet or a penalty item is met. An unscored verdict is never a failure."""
    is_penalty = weight < 0
    return met is not None and met == is_penalty


def compute_mean_score(scores: Iterable[float | None]) -> float | None:
    """Compute the mean of the `scores` that are not None, clipped to [0, 1]. Return None if there are none."""
    valid_scores = [value for value in scores if value is not None]
    if not valid_scores:
        return None
    mean = sum(valid_scores) / len(valid_scores)
    return min(1.0, max(0.0, mean))
