"""Calibrating a judge on blind labels, and cross-validating the result against the current judge."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from apter.judge.base import ItemVerdict
from apter.judge.calibrated import Calibration, compute_log_odds
from apter.stats.agreement import compute_kappa
from apter.stats.logistic import Array, apply_sigmoid, fit_group_offsets, fit_logistic_regression

FOLD_COUNT = 10
RESAMPLE_COUNT = 1_000
MIN_IMPROVEMENT_PROBABILITY = 0.9
MIN_KAPPA_GAIN = 0.01
PRIOR_STD = {"intercept": 1.5, "slope": 2.0, "member": 0.35, "criterion": 0.4}

_MIN_SCALE = 0.1
_ROUNDING_TOLERANCE = 1e-9
_BASELINE = 0
_CANDIDATE = 1


class CalibrationExample(NamedTuple):
    """One labeled item, with the verdicts of the judges that the candidate combines."""

    query: Hashable
    criterion: str
    member_verdicts: Sequence[ItemVerdict]
    baseline_met: bool | None
    """The verdict of the judge that the candidate would replace."""
    label: bool
    weight: float = 1
    is_trainable: bool = True
    """If False, the example is used only for testing."""


class JudgeComparison(BaseModel):
    """A candidate judge's cross-validated results against the baseline. The aliases are the stored and API keys."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    label_count: int = Field(alias="labels")
    query_count: int = Field(alias="queries")
    baseline_kappa: float = Field(alias="present_kappa")
    kappa: float
    gain_low: float
    gain_high: float
    improvement_probability: float = Field(alias="chance_better")
    corrected_error_count: int = Field(alias="mended")
    new_error_count: int = Field(alias="broken")

    @property
    def is_recommended(self) -> bool:
        kappa_gain = self.kappa - self.baseline_kappa
        return kappa_gain >= MIN_KAPPA_GAIN and self.improvement_probability >= MIN_IMPROVEMENT_PROBABILITY


class _Prediction(NamedTuple):
    """The baseline's and the candidate's verdicts on an example that the candidate was not fitted on."""

    example: CalibrationExample
    baseline_met: bool
    candidate_met: bool


def fit_calibration(examples: Sequence[CalibrationExample]) -> Calibration:
    """Fit the members' weights, the criterion offsets and the threshold to the trainable `examples`.

    The prior is the uncalibrated members with equal weights. The threshold maximizes the expected kappa.
    """
    training_set = [example for example in examples if example.is_trainable]
    labels = np.array([example.label for example in training_set], dtype=float)
    sample_weights = np.array([example.weight for example in training_set], dtype=float)
    log_odds = np.array([_get_member_log_odds(example) for example in training_set])

    # One coefficient scales all members together. One more for each member, with a narrow prior, lets it deviate.
    member_count = log_odds.shape[1]
    member_means = log_odds.mean(axis=0)
    member_scales = log_odds.std(axis=0).clip(_MIN_SCALE)
    standardized_log_odds = (log_odds - member_means) / member_scales
    pooled_log_odds = log_odds.sum(axis=1) / np.sqrt(member_count)
    features = np.column_stack([np.ones(len(labels)), pooled_log_odds - pooled_log_odds.mean(), standardized_log_odds])

    slope_std = PRIOR_STD["slope"] / max(pooled_log_odds.std(), _MIN_SCALE)
    prior_mean = np.array([pooled_log_odds.mean(), 1, *[0] * member_count])
    prior_std = np.array([PRIOR_STD["intercept"], slope_std, *[PRIOR_STD["member"]] * member_count])
    coefficients = fit_logistic_regression(features, labels, prior_mean, prior_std, sample_weights)
    logits = features @ coefficients

    criteria, criterion_indexes = np.unique([example.criterion for example in training_set], return_inverse=True)
    offset_by_criterion = {}
    if len(criteria) > 1:
        offsets = fit_group_offsets(criterion_indexes, logits, labels, len(criteria), PRIOR_STD["criterion"])
        offset_by_criterion = dict(zip(criteria.tolist(), offsets.tolist(), strict=True))
        logits = logits + offsets[criterion_indexes]

    # Convert the coefficients back to the scale of the members' raw log-odds.
    intercept, slope, *member_deviations = coefficients
    member_weights = slope / np.sqrt(member_count) + np.array(member_deviations) / member_scales
    return Calibration(
        intercept=intercept - member_weights @ member_means,
        weights=member_weights.tolist(),
        offsets=offset_by_criterion,
        threshold=_find_best_threshold(apply_sigmoid(logits), sample_weights),
    )


def compare_with_baseline(examples: Sequence[CalibrationExample]) -> JudgeComparison | None:
    """Cross-validate a calibration on `examples`, and bootstrap its gain in kappa over the baseline by query.

    Return None if fewer than two queries can be tested.
    """
    # For each query, the weights indexed by [baseline or candidate, judge's verdict, reviewers' label].
    confusion_by_query: dict[Hashable, Array] = defaultdict(lambda: np.zeros((2, 2, 2)))
    predictions = list(_predict_out_of_fold(examples))
    corrected_error_count = 0
    new_error_count = 0
    for example, baseline_met, candidate_met in predictions:
        confusion = confusion_by_query[example.query]
        confusion[_BASELINE, int(baseline_met), int(example.label)] += example.weight
        confusion[_CANDIDATE, int(candidate_met), int(example.label)] += example.weight
        if candidate_met == baseline_met:
            continue
        if candidate_met == example.label:
            corrected_error_count += 1
        else:
            new_error_count += 1
    if len(confusion_by_query) < 2:
        return None

    query_confusions = np.array(list(confusion_by_query.values()))
    total_confusion = query_confusions.sum(axis=0)
    kappa_gains = _compute_bootstrap_gains(query_confusions)
    return JudgeComparison(
        label_count=len(predictions),
        query_count=len(query_confusions),
        baseline_kappa=_compute_matrix_kappa(total_confusion[_BASELINE]),
        kappa=_compute_matrix_kappa(total_confusion[_CANDIDATE]),
        gain_low=np.quantile(kappa_gains, 0.025),
        gain_high=np.quantile(kappa_gains, 0.975),
        improvement_probability=(kappa_gains > _ROUNDING_TOLERANCE).mean(),
        corrected_error_count=corrected_error_count,
        new_error_count=new_error_count,
    )


def _get_member_log_odds(example: CalibrationExample) -> list[float]:
    return [compute_log_odds(verdict.met, verdict.p) for verdict in example.member_verdicts]


def _predict_out_of_fold(examples: Sequence[CalibrationExample]) -> Iterator[_Prediction]:
    """Predict each of `examples` with a calibration fitted on other queries, skipping those that are unscored."""
    queries = list(dict.fromkeys(example.query for example in examples))
    shuffled_queries = random.Random(0).sample(queries, len(queries))
    fold_by_query = {query: index % FOLD_COUNT for index, query in enumerate(shuffled_queries)}
    for fold in sorted(set(fold_by_query.values())):
        training_set = [
            example for example in examples if example.is_trainable and fold_by_query[example.query] != fold
        ]
        if not training_set:
            continue
        calibration = fit_calibration(training_set)
        for example in examples:
            if fold_by_query[example.query] != fold or example.baseline_met is None:
                continue
            candidate_met = calibration.combine_verdicts(example.member_verdicts, example.criterion).met
            if candidate_met is not None:
                yield _Prediction(example, example.baseline_met, candidate_met)


def _compute_bootstrap_gains(query_confusions: Array) -> Array:
    """Compute the candidate's kappa minus the baseline's in each of `RESAMPLE_COUNT` resamples of the queries."""
    query_count = len(query_confusions)
    draw_counts = np.random.default_rng(0).multinomial(query_count, [1 / query_count] * query_count, RESAMPLE_COUNT)
    resampled_confusions = np.tensordot(draw_counts, query_confusions, 1)
    return np.array(
        [
            _compute_matrix_kappa(candidate) - _compute_matrix_kappa(baseline)
            for baseline, candidate in resampled_confusions
        ]
    )


def _compute_matrix_kappa(confusion: Array) -> float:
    """Compute kappa from `confusion`, indexed by [judge's verdict, reviewers' label]. An undefined kappa is 0."""
    return compute_kappa(confusion[1, 1], confusion[1, 0], confusion[0, 1], confusion[0, 0]) or 0.0


def _find_best_threshold(probabilities: Array, sample_weights: Array) -> float:
    """Return the threshold with the highest expected kappa, midway between two of the fitted `probabilities`.

    The expectation uses the probabilities in place of the labels, which are much noisier.
    """
    levels, level_indexes = np.unique(probabilities.round(4), return_inverse=True)
    if len(levels) < 2:
        return 0.5
    # The expected weight of truly met and truly unmet items at or below each level.
    cumulative_met = np.bincount(level_indexes, sample_weights * probabilities).cumsum()
    cumulative_unmet = np.bincount(level_indexes, sample_weights * (1 - probabilities)).cumsum()
    kappas = []
    for met_below, unmet_below in zip(cumulative_met[:-1], cumulative_unmet[:-1], strict=True):
        met_above = cumulative_met[-1] - met_below
        unmet_above = cumulative_unmet[-1] - unmet_below
        kappas.append(compute_kappa(met_above, unmet_above, met_below, unmet_below) or 0.0)
    best_index = np.argmax(kappas)
    return float(levels[best_index : best_index + 2].mean())
