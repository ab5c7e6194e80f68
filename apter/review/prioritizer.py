"""Predicting which verdicts are wrong, so that reviewers see those first.

A logistic regression predicts a reviewer's label from every judge's verdict and from lexical overlap. Its prior weights
the judges equally, and weights overlap by how well it predicts the judges' own verdicts. Each label updates it.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from apter.review.overlap import Overlap
from apter.stats.logistic import Array, apply_sigmoid, fit_group_offsets, fit_logistic_regression

JUDGES_WEIGHT = 1.7
OVERLAP_WEIGHT = 0.3
PRIOR_STD = {"intercept": 1.0, "judge": 0.5, "other": 0.4, "item": 0.8, "response": 0.5, "criterion": 0.5}
MAX_PSEUDO_LABEL_WEIGHT = 200
"""The judges' verdicts count for at most this many labels when the prior of the overlap coefficients is fitted."""

_PSEUDO_LABEL_INTERCEPT_STD = 3
_MIN_SCALE = 1e-6


class VerdictFeatures(NamedTuple):
    """What is known about one effective verdict before it is reviewed."""

    response: Hashable
    item: Hashable
    criterion: str
    met: bool
    score_effect: float
    """How much the response's score changes if the verdict is inverted."""
    judge_log_odds: Mapping[Any, float]
    """The log-odds of met from each judge that scored the item."""
    overlap: Overlap


class ReviewPrioritizer:
    """The error model for a fixed sequence of `verdicts`. Its arrays and label indexes follow their order."""

    def __init__(self, verdicts: Sequence[VerdictFeatures]) -> None:
        self._is_met = np.array([verdict.met for verdict in verdicts])
        self._importance = np.sqrt([verdict.score_effect for verdict in verdicts])
        self._groups = {
            "criterion": _encode_groups((verdict.criterion, verdict.met) for verdict in verdicts),
            "item": _encode_groups(verdict.item for verdict in verdicts),
            "response": _encode_groups(verdict.response for verdict in verdicts),
        }

        judge_features = _build_judge_features(verdicts)
        consensus = judge_features.sum(axis=1)
        overlap_features = _build_overlap_features(verdicts, self._groups["item"])
        # The judges' consensus on the same item in other responses, and on the same response's other items.
        neighbor_features = np.column_stack(
            [
                _compute_leave_one_out_means(_standardize_columns(consensus), self._groups[kind])
                for kind in ("item", "response")
            ]
        )
        centered_judge_features = judge_features - judge_features.mean(axis=0)
        self._features = np.column_stack(
            [np.ones(len(verdicts)), centered_judge_features, overlap_features, neighbor_features]
        )

        judge_count = judge_features.shape[1]
        neighbor_count = neighbor_features.shape[1]
        self._prior_mean = np.concatenate(
            [
                [JUDGES_WEIGHT * consensus.mean()],
                np.full(judge_count, JUDGES_WEIGHT),
                _fit_overlap_prior(overlap_features, consensus),
                np.zeros(neighbor_count),
            ]
        )
        self._prior_std = np.concatenate(
            [
                [PRIOR_STD["intercept"]],
                np.full(judge_count, PRIOR_STD["judge"] * JUDGES_WEIGHT),
                np.full(overlap_features.shape[1] + neighbor_count, PRIOR_STD["other"]),
            ]
        )

    def predict_error_probabilities(self, labels: Mapping[int, bool]) -> Array:
        """Predict the probability that each verdict is wrong, given the reviewers' `labels` by verdict index."""
        labeled_indexes = np.fromiter(labels, int)
        targets = np.fromiter(labels.values(), float)
        coefficients = fit_logistic_regression(
            self._features[labeled_indexes], targets, self._prior_mean, self._prior_std
        )
        met_logits = self._features @ coefficients
        for kind, groups in self._groups.items():
            offsets = fit_group_offsets(
                groups[labeled_indexes], met_logits[labeled_indexes], targets, groups.max() + 1, PRIOR_STD[kind]
            )
            met_logits = met_logits + offsets[groups]
        return apply_sigmoid(np.where(self._is_met, -met_logits, met_logits))

    def compute_priorities(self, error_probabilities: Array) -> Array:
        """Multiply `error_probabilities` by the square root of each verdict's effect on the score.

        The root reduces the influence of item weights, because any correction also helps to calibrate the judge.
        """
        return error_probabilities * self._importance


def _build_judge_features(verdicts: Sequence[VerdictFeatures]) -> Array:
    """Build one column of log-odds for each judge, scaled to a root mean square of 1.

    Judges' errors are correlated, so a row with k judges is divided by the square root of k.
    """
    judges = list(dict.fromkeys(judge for verdict in verdicts for judge in verdict.judge_log_odds))
    log_odds = np.array([[verdict.judge_log_odds.get(judge, 0.0) for judge in judges] for verdict in verdicts])
    is_scored = log_odds != 0
    mean_squares = np.square(log_odds).sum(axis=0) / is_scored.sum(axis=0).clip(1)
    judge_counts = is_scored.sum(axis=1, keepdims=True).clip(1)
    return log_odds / np.sqrt(mean_squares).clip(_MIN_SCALE) / np.sqrt(judge_counts)


def _build_overlap_features(verdicts: Sequence[VerdictFeatures], item_groups: Array) -> Array:
    """Build the standardized overlap columns, and one for the overlap relative to other responses on the same item."""
    overlaps = _standardize_columns(np.array([verdict.overlap for verdict in verdicts]))
    mean_overlap = overlaps.mean(axis=1)
    relative_overlap = mean_overlap - _compute_leave_one_out_means(mean_overlap, item_groups)
    return np.column_stack([overlaps, relative_overlap])


def _fit_overlap_prior(overlap_features: Array, consensus: Array) -> Array:
    """Fit the prior mean of the overlap coefficients, using the sign of the judges' `consensus` as pseudo-labels.

    Overlap predicts labels well for factual items and poorly for proofs, so a fixed prior would not suit both.
    """
    row_count, column_count = overlap_features.shape
    features = np.column_stack([np.ones(row_count), overlap_features])
    pseudo_labels = (consensus > 0).astype(float)
    prior_mean = np.array([0, *[OVERLAP_WEIGHT] * column_count])
    prior_std = np.array([_PSEUDO_LABEL_INTERCEPT_STD, *[PRIOR_STD["other"]] * column_count])
    sample_weight = min(1, MAX_PSEUDO_LABEL_WEIGHT / row_count)
    coefficients = fit_logistic_regression(features, pseudo_labels, prior_mean, prior_std, sample_weight)
    return coefficients[1:]


def _encode_groups(keys: Iterable[Hashable]) -> Array:
    """Replace each of `keys` with a group index, numbered in order of first occurrence."""
    index_by_key: dict[Hashable, int] = {}
    return np.array([index_by_key.setdefault(key, len(index_by_key)) for key in keys])


def _standardize_columns(values: Array) -> Array:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), _MIN_SCALE)


def _compute_leave_one_out_means(values: Array, groups: Array) -> Array:
    """For each of the centered `values`, compute the mean of the others in its group.

    The divisor is the whole group's size, which shrinks the mean towards 0 in small groups.
    """
    group_sums = np.bincount(groups, values)[groups]
    group_sizes = np.bincount(groups)[groups]
    return (group_sums - values) / group_sizes
