"""The judge errors that prioritized review finds in a tenth of the verdicts, audit included, against random review."""

from argparse import Namespace
from collections.abc import Iterator
from statistics import fmean

from apter import presets
from apter.cases import Case
from apter.review.replay import QueueReplay, ReplayEntry
from benchmarks import summhay
from benchmarks.calibration.fitting import judge_kqa_cases
from benchmarks.result import Result, check_minimum

SEED_COUNT = 20
REVIEWED_FRACTION = 0.1
TARGET_LIFT_WITH_OTHER_JUDGES = 3.3
TARGET_LIFT_ALONE = 2.5


def measure_prioritization(options: Namespace) -> Iterator[Result]:
    if not options.data:
        return
    cases = summhay.load_cases(options.data / "summhay")
    judge_names = summhay.get_judge_names(cases)
    lifts_by_judge = {name: _compute_lift(cases, name) for name in judge_names}
    yield from _report_lifts("with the other judges", lifts_by_judge, TARGET_LIFT_WITH_OTHER_JUDGES)
    lifts_by_judge = {name: _compute_lift(_remove_other_judges(cases, name), name) for name in judge_names}
    yield from _report_lifts("alone", lifts_by_judge, TARGET_LIFT_ALONE)

    kqa_cases = _remove_other_judges(judge_kqa_cases(options), presets.PROSE_JUDGE)
    kqa_lift = _compute_lift(kqa_cases, presets.PROSE_JUDGE)
    yield Result(f"K-QA, {presets.PROSE_JUDGE} alone: times random review", kqa_lift)


def _report_lifts(condition: str, lifts_by_judge: dict[str, float], target: float) -> Iterator[Result]:
    for judge_name, lift in lifts_by_judge.items():
        yield Result(f"summhay, {judge_name} {condition}: times random review", lift)
    yield check_minimum(f"summhay, mean of the judges, {condition}", fmean(lifts_by_judge.values()), target)


def _compute_lift(cases: list[Case], judge_name: str) -> float:
    """Return the error rate of `judge_name` among the reviewed verdicts, divided by its overall error rate."""
    replay = QueueReplay(cases, judge_name)
    error_rates = [
        _compute_error_rate(replay.run(REVIEWED_FRACTION, seed).reviewed_entries) for seed in range(SEED_COUNT)
    ]
    return fmean(error_rates) / _compute_error_rate(replay.entries)


def _compute_error_rate(entries: list[ReplayEntry]) -> float:
    return sum(1 for entry in entries if entry.is_error) / len(entries)


def _remove_other_judges(cases: list[Case], judge_name: str) -> list[Case]:
    """Return copies of `cases` with only the verdicts of reviewers and of `judge_name`."""
    copies = [case.model_copy(deep=True) for case in cases]
    for case in copies:
        for response in case.responses:
            response.verdicts = [verdict for verdict in response.verdicts if verdict.judge in ("", judge_name)]
    return copies
