"""Calibrating a panel of judges, and comparing it with the baseline."""

import random

import pytest

from apter.judge.base import ItemVerdict
from apter.judge.calibrated import Calibration
from apter.review.judge_calibration import CalibrationExample, JudgeComparison, compare_with_baseline, fit_calibration

UNSCORED_VERDICT = ItemVerdict(None, reason="Timed out.")


def build_examples(accuracies, seed=0):
    """Build 150 examples with one member for each of `accuracies`. The first member is the baseline."""
    rng = random.Random(seed)
    examples = []
    for index in range(150):
        label = rng.random() < 0.5
        verdicts = [ItemVerdict(label if rng.random() < accuracy else not label) for accuracy in accuracies]
        examples.append(CalibrationExample(index // 3, "", verdicts, verdicts[0].met, label))
    return examples


def test_accurate_member_outweighs_two_inaccurate_members():
    calibration = fit_calibration(build_examples([0.55, 0.55, 0.95]))
    verdict = calibration.combine_verdicts([ItemVerdict(False), ItemVerdict(False), ItemVerdict(True)], "")
    assert verdict.met is True


def test_adding_an_accurate_member_is_recommended():
    assert compare_with_baseline(build_examples([0.55, 0.55, 0.95])).is_recommended


@pytest.mark.parametrize("seed", range(10))
def test_adding_random_members_is_not_recommended(seed):
    assert not compare_with_baseline(build_examples([0.85, 0.5, 0.5], seed)).is_recommended


def test_comparison_is_serialized_with_its_stored_keys():
    stored_metrics = {
        "labels": 9,
        "queries": 3,
        "present_kappa": 0.4,
        "kappa": 0.6,
        "gain_low": 0.1,
        "gain_high": 0.3,
        "chance_better": 0.95,
        "mended": 2,
        "broken": 1,
    }
    assert JudgeComparison.model_validate(stored_metrics).model_dump() == stored_metrics


def test_verdict_is_unscored_if_an_unscored_member_could_change_it():
    verdict = Calibration(intercept=0, weights=[1, 1]).combine_verdicts([ItemVerdict(True), UNSCORED_VERDICT], "")
    assert verdict.met is None
    assert verdict.reason == "Timed out."


def test_unscored_member_with_low_weight_is_ignored():
    verdict = Calibration(intercept=0, weights=[1, 0.1]).combine_verdicts([ItemVerdict(True), UNSCORED_VERDICT], "")
    assert verdict.met is True
