"""Agreement between a judge and reviewers, and the rule that decides whether the judge is trusted."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from apter.stats.intervals import (
    BernoulliTrial,
    Interval,
    Rate,
    combine_intervals,
    compute_weighted_rate,
    compute_wilson_interval,
)

MIN_LABELS = 20
DISTRUST_THRESHOLD = 0.75
"""A judge is distrusted if the upper bound of its balanced accuracy is below this."""
TRUST_THRESHOLD = 0.65
"""Otherwise it is trusted if the lower bound is at least this."""
MAX_REVIEWS_NEEDED = 2_000
RELIABILITY_BIN_COUNT = 5

_REVIEW_COUNT_STEP = 5
_PRIOR_RECALL = 0.75


class Pair(NamedTuple):
    """The judge's and the reviewers' verdicts on one item of one response, with its sampling weight."""

    query: Hashable
    judge: bool
    reviewer: bool
    weight: float = 1


class ReliabilityBin(NamedTuple):
    """One point of a reliability curve: the judge's mean probability of met, and the reviewers' rate of met."""

    mean_probability: float
    met_rate: Rate


@dataclass(frozen=True)
class Agreement:
    """A judge's unweighted confusion matrix against the reviewers, and its weighted agreement metrics."""

    both_met: int
    judge_only: int
    reviewer_only: int
    both_unmet: int
    agreement: Rate
    recalls: tuple[Rate, Rate]
    """The judge's accuracy on the items that reviewers labeled met, and on those that they labeled unmet."""
    kappa: float | None
    macro_f1: float | None
    """The mean F1 of met and unmet, excluding a class that neither the judge nor the reviewers used."""

    @property
    def n(self) -> int:
        """The number of pairs."""
        return self.agreement.total

    @property
    def balanced_accuracy(self) -> Interval:
        return combine_intervals((0.5, recall) for recall in self.recalls)

    @property
    def trusted(self) -> bool | None:
        """Whether the judge is trusted, or None while there are too few labels to decide."""
        return _evaluate_trust(self.balanced_accuracy) if self.n >= MIN_LABELS else None

    @property
    def reviews_needed(self) -> int | None:
        """Roughly how many more labels would decide `trusted` at the current recalls, or None if too many."""
        min_added_count = max(_REVIEW_COUNT_STEP, MIN_LABELS - self.n)
        for added_count in range(min_added_count, MAX_REVIEWS_NEEDED, _REVIEW_COUNT_STEP):
            recalls = [self._predict_recall(recall, added_count) for recall in self.recalls]
            balanced_accuracy = combine_intervals((0.5, recall) for recall in recalls)
            if _evaluate_trust(balanced_accuracy) is not None:
                return added_count
        return None

    def _predict_recall(self, recall: Rate, added_count: int) -> Interval:
        """Predict the interval of `recall` after `added_count` more labels, divided among the classes as so far."""
        # One pseudo-label in each class, at `_PRIOR_RECALL`, keeps a small sample from being extrapolated as exact.
        smoothed_recall = (recall.value * recall.total + _PRIOR_RECALL) / (recall.total + 1)
        added_in_class = added_count * (recall.total + 1) / (self.n + 2)
        return compute_wilson_interval(smoothed_recall, recall.trials + added_in_class)


def measure(pairs: Sequence[Pair]) -> Agreement:
    """Compute the agreement between the judge and the reviewers in `pairs`."""
    counts = Counter((pair.judge, pair.reviewer) for pair in pairs)
    weights: dict[tuple[bool, bool], float] = defaultdict(float)
    for pair in pairs:
        weights[pair.judge, pair.reviewer] += pair.weight

    disagreement_weight = weights[True, False] + weights[False, True]
    f1_scores = [
        2 * agreement_weight / (2 * agreement_weight + disagreement_weight)
        for agreement_weight in (weights[True, True], weights[False, False])
        if agreement_weight or disagreement_weight
    ]
    met_recall = _compute_agreement_rate(pair for pair in pairs if pair.reviewer is True)
    unmet_recall = _compute_agreement_rate(pair for pair in pairs if pair.reviewer is False)
    return Agreement(
        both_met=counts[True, True],
        judge_only=counts[True, False],
        reviewer_only=counts[False, True],
        both_unmet=counts[False, False],
        agreement=_compute_agreement_rate(pairs),
        recalls=(met_recall, unmet_recall),
        kappa=compute_kappa(weights[True, True], weights[True, False], weights[False, True], weights[False, False]),
        macro_f1=fmean(f1_scores) if f1_scores else None,
    )


def compute_kappa(both_met: float, judge_only: float, reviewer_only: float, both_unmet: float) -> float | None:
    """Compute Cohen's kappa from a confusion matrix. Return None if both sides always give the same single verdict."""
    judge_met = both_met + judge_only
    judge_unmet = both_unmet + reviewer_only
    reviewer_met = both_met + reviewer_only
    reviewer_unmet = both_unmet + judge_only
    expected_disagreement = judge_met * reviewer_unmet + reviewer_met * judge_unmet
    if not expected_disagreement:
        return None
    return 2 * (both_met * both_unmet - judge_only * reviewer_only) / expected_disagreement


def compute_krippendorff_alpha(units: Iterable[Iterable[bool]]) -> float | None:
    """Compute Krippendorff's alpha from `units`, the labels on each item by any number of reviewers.

    Items with fewer than two labels are ignored. Return None unless both met and unmet occur.
    """
    total_met = 0
    total_unmet = 0
    observed_disagreement = 0.0
    for labels in map(list, units):
        if len(labels) < 2:
            continue
        met_count = labels.count(True)
        unmet_count = labels.count(False)
        total_met += met_count
        total_unmet += unmet_count
        observed_disagreement += met_count * unmet_count / (met_count + unmet_count - 1)
    if not (total_met and total_unmet):
        return None
    return 1 - (total_met + total_unmet - 1) * observed_disagreement / (total_met * total_unmet)


def compute_reliability_curve(forecasts: Iterable[tuple[float, Pair]]) -> list[ReliabilityBin]:
    """Bin `forecasts`, which are (judge's probability of met, pair), by probability. Empty bins are omitted."""
    probabilities_by_bin = defaultdict(list)
    trials_by_bin = defaultdict(list)
    for probability, pair in forecasts:
        bin_index = min(RELIABILITY_BIN_COUNT - 1, math.floor(probability * RELIABILITY_BIN_COUNT))
        probabilities_by_bin[bin_index].append(probability)
        trials_by_bin[bin_index].append(BernoulliTrial(pair.query, pair.reviewer, pair.weight))
    return [
        ReliabilityBin(fmean(probabilities_by_bin[bin_index]), compute_weighted_rate(trials_by_bin[bin_index]))
        for bin_index in sorted(trials_by_bin)
    ]


def compute_sampling_weights(inclusions: Sequence[float | None]) -> list[float]:
    """Compute inverse-probability weights, with mean 1, from the labels' inclusion probabilities `inclusions`.

    A label with no probability is from a census, and has the weight 1.
    """
    inverse_probabilities = [1 / probability for probability in inclusions if probability]
    mean_inverse = fmean(inverse_probabilities) if inverse_probabilities else 1
    return [1 / probability / mean_inverse if probability else 1 for probability in inclusions]


def get_majority_vote(votes: Iterable[bool]) -> bool | None:
    """Return the majority of `votes`, or None on a tie."""
    margin = sum(1 if vote else -1 for vote in votes)
    return margin > 0 if margin else None


def _evaluate_trust(balanced_accuracy: Interval) -> bool | None:
    if balanced_accuracy.high < DISTRUST_THRESHOLD:
        return False
    if balanced_accuracy.low >= TRUST_THRESHOLD:
        return True
    return None


def _compute_agreement_rate(pairs: Iterable[Pair]) -> Rate:
    trials = [BernoulliTrial(pair.query, pair.judge == pair.reviewer, pair.weight) for pair in pairs]
    return compute_weighted_rate(trials)
