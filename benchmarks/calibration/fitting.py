"""A judge's kappa on held-out queries, after calibration on at most 150 labels of the other queries."""

import random
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean
from typing import NamedTuple

from apter import presets
from apter.backends import open_model
from apter.backends.base import ModelSpec
from apter.cases import Case
from apter.judge import ItemVerdict, Judge
from apter.judge.cache import SqliteVerdictCache
from apter.judge.files import judge_cases
from apter.review.judge_calibration import CalibrationExample, compare_with_baseline, fit_calibration
from apter.stats.agreement import Pair, get_majority_vote, measure
from benchmarks import kqa, summhay
from benchmarks.result import Result, check_minimum

SPLIT_COUNT = 100
MAX_LABEL_COUNT = 150
TARGET_PROSE_JUDGE_KAPPA = 0.42
MIN_PANEL_GAIN = -0.03
MIN_KAPPA_CHANGE = -0.02


class Kappas(NamedTuple):
    members: list[float]
    """The kappa of each judge before calibration. The first judge is the baseline."""
    calibrated: float
    recommended: float
    """The calibrated judge's kappa where the site would recommend it, and otherwise the baseline's."""

    @property
    def baseline(self) -> float:
        return self.members[0]


def measure_fitting(options: Namespace) -> Iterator[Result]:
    if not options.data:
        return
    single_judge_kappas = []
    kqa_cases = judge_kqa_cases(options)
    for judge_name, target in [(presets.PROSE_JUDGE, TARGET_PROSE_JUDGE_KAPPA), (options.model, None)]:
        kappas = _compute_mean_kappas(kqa_cases, [judge_name])
        single_judge_kappas.append(kappas)
        label = f"K-QA, {judge_name}: kappa, from {kappas.baseline:.3f}"
        yield check_minimum(f"{label}, always calibrated", kappas.calibrated, target)
        yield check_minimum(f"{label}, calibrated where recommended", kappas.recommended, target)
    kqa_panel = _compute_mean_kappas(kqa_cases, [presets.PROSE_JUDGE, options.model])
    yield Result("K-QA, a calibrated panel of both: kappa", kqa_panel.calibrated)

    summhay_cases = summhay.load_cases(options.data / "summhay")
    judge_names = summhay.get_judge_names(summhay_cases)
    panel = _compute_mean_kappas(summhay_cases, judge_names)
    label = f"summhay: a calibrated panel's kappa ({panel.calibrated:.3f}) minus its best member's"
    yield check_minimum(label, panel.calibrated - max(panel.members), MIN_PANEL_GAIN)

    single_judge_kappas += [_compute_mean_kappas(summhay_cases, [judge_name]) for judge_name in judge_names]
    changes_by_policy = {
        "always calibrated": [kappas.calibrated - kappas.baseline for kappas in single_judge_kappas],
        "calibrated where recommended": [kappas.recommended - kappas.baseline for kappas in single_judge_kappas],
    }
    for policy, changes in changes_by_policy.items():
        yield check_minimum(f"The worst change in any judge's kappa, {policy}", min(changes), MIN_KAPPA_CHANGE)


def judge_kqa_cases(options: Namespace) -> list[Case]:
    """Return K-QA's labelled cases with the verdicts of the prose judge and of `options.model`, which are cached."""
    cases = kqa.load_labelled_cases(options.data)
    cache = SqliteVerdictCache(options.work / "verdicts.sqlite3")
    for model_name in (presets.PROSE_JUDGE, options.model):
        judge = Judge(open_model(ModelSpec(model_name)), cache=cache)
        # The generator adds the verdicts to `cases` as it is consumed.
        list(judge_cases(cases, judge, model_name))
    return cases


def _compute_mean_kappas(cases: list[Case], judge_names: Sequence[str]) -> Kappas:
    """Calibrate the panel of `judge_names` on `SPLIT_COUNT` seeded splits of `cases`, and average the kappas."""
    examples = list(_iter_examples(cases, judge_names))
    query_ids = [case.id for case in cases]
    splits = [_evaluate_split(examples, query_ids, seed) for seed in range(SPLIT_COUNT)]
    return Kappas(
        members=[fmean(split.members[index] for split in splits) for index in range(len(judge_names))],
        calibrated=fmean(split.calibrated for split in splits),
        recommended=fmean(split.recommended for split in splits),
    )


def _evaluate_split(examples: list[CalibrationExample], query_ids: list[str], seed: int) -> Kappas:
    """Calibrate on labels from a random half of `query_ids`, and return the kappas on the other half."""
    generator = random.Random(seed)
    train_query_ids = set(generator.sample(query_ids, len(query_ids) // 2))
    train_pool = [example for example in examples if example.query in train_query_ids]
    test_examples = [example for example in examples if example.query not in train_query_ids]
    train_examples = generator.sample(train_pool, min(MAX_LABEL_COUNT, len(train_pool)))

    calibration = fit_calibration(train_examples)
    verdicts = [calibration.combine_verdicts(example.member_verdicts, example.criterion) for example in test_examples]
    calibrated_kappa = _compute_kappa(test_examples, verdicts)
    verdicts_by_member = zip(*(example.member_verdicts for example in test_examples), strict=True)
    member_kappas = [_compute_kappa(test_examples, member_verdicts) for member_verdicts in verdicts_by_member]
    comparison = compare_with_baseline(train_examples)
    is_recommended = comparison is not None and comparison.is_recommended
    return Kappas(member_kappas, calibrated_kappa, calibrated_kappa if is_recommended else member_kappas[0])


def _compute_kappa(examples: list[CalibrationExample], verdicts: Sequence[ItemVerdict]) -> float:
    """Return the kappa of the scored `verdicts` against the labels of `examples`, or 0 if it is undefined."""
    pairs = [
        Pair(example.query, verdict.met, example.label)
        for example, verdict in zip(examples, verdicts, strict=True)
        if verdict.met is not None
    ]
    return measure(pairs).kappa or 0


def _iter_examples(cases: list[Case], judge_names: Sequence[str]) -> Iterator[CalibrationExample]:
    """Yield an example for each response and item on which the reviewers have a majority."""
    for case in cases:
        for response, item in product(case.responses, case.rubric):
            verdicts = [verdict for verdict in response.verdicts if verdict.item == item.id]
            label = get_majority_vote(
                verdict.met for verdict in verdicts if verdict.reviewer and verdict.met is not None
            )
            if label is None:
                continue
            verdicts_by_judge = {verdict.judge: ItemVerdict(verdict.met, verdict.p) for verdict in verdicts}
            member_verdicts = [verdicts_by_judge.get(name, ItemVerdict(None)) for name in judge_names]
            yield CalibrationExample(case.id, item.criterion, member_verdicts, member_verdicts[0].met, label)
