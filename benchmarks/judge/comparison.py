"""Runs several graders on the same cases, and compares their speed and their agreement with physicians."""

import json
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import chain, combinations
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import apter
from apter.backends.base import Model, TokenUsage
from apter.backends.scheduler import gather, run_tasks
from apter.backends.usage import TokenPrices, UsageTracker
from apter.cases import Case
from apter.judge import Judge, Mode
from apter.stats.agreement import Pair, get_majority_vote, measure
from apter.text import compute_digest
from benchmarks.result import Result, check_minimum

BOOTSTRAP_SAMPLE_COUNT = 2_000
PHYSICIAN_COUNT = 3
TIMED_PACKAGES = ("backends", "judge", "prompts")


class Grading(NamedTuple):
    """The cost and the verdicts of one grader on one case."""

    seconds: float
    computed_tokens: int
    met_values: list[bool | None]


Grader = Callable[[Case], Grading]
GradingsByGrader = dict[str, list[Grading]]


def count_computed_tokens(usage: TokenUsage) -> int:
    """Count the output tokens and the uncached input tokens in `usage`."""
    return usage.input_tokens - usage.cached_input_tokens + usage.output_tokens


def build_apter_grader(model: Model, mode: Mode) -> Grader:
    def grade_case(case: Case) -> Grading:
        tracker = UsageTracker()
        started_at = perf_counter()
        judge = Judge(tracker.wrap_model(model, TokenPrices()), mode)
        tasks = (judge.judge_response(case.messages, response.text, case.rubric) for response in case.responses)
        [verdicts_by_response] = run_tasks([gather(tasks)], judge.models)
        met_values = [verdict.met for verdict in chain.from_iterable(verdicts_by_response)]
        return Grading(perf_counter() - started_at, count_computed_tokens(tracker.usage), met_values)

    return grade_case


def run_graders(
    graders: Mapping[str, Grader], cases: list[Case], cache_directory: Path, model_name: str
) -> GradingsByGrader:
    """Run all `graders` on each case before the next, so that a drift in the machine's speed affects them equally.

    A case that every grader has finished is cached in `cache_directory` until the timed source code changes.
    """
    gradings: GradingsByGrader = {grader_name: [] for grader_name in graders}
    for number, case in enumerate(cases, start=1):
        cache_key = compute_digest(_compute_source_digest(), model_name, list(graders), case.model_dump())
        cache_path = cache_directory / f"judge-{cache_key}.json"
        if not cache_path.exists():
            case_gradings = {grader_name: grade_case(case)._asdict() for grader_name, grade_case in graders.items()}
            cache_path.write_text(json.dumps(case_gradings))
            print(f"{model_name}: {number} of {len(cases)}", file=sys.stderr)
        for grader_name, fields in json.loads(cache_path.read_text()).items():
            gradings[grader_name].append(Grading(**fields))
    return gradings


def report_speed(label: str, gradings: GradingsByGrader, target_speedups: Mapping[str, float]) -> Iterator[Result]:
    """Yield each grader's throughput, and the first grader's speed-up over each of the others."""
    first_name = next(iter(gradings))
    first_seconds = sum(grading.seconds for grading in gradings[first_name])
    for grader_name, case_gradings in gradings.items():
        seconds = sum(grading.seconds for grading in case_gradings)
        verdict_count = sum(len(grading.met_values) for grading in case_gradings)
        token_count = sum(grading.computed_tokens for grading in case_gradings)
        yield Result(f"{label}, {grader_name}: verdicts per second, over {verdict_count}", verdict_count / seconds)
        yield Result(f"{label}, {grader_name}: tokens computed per verdict", token_count / verdict_count)
        if grader_name != first_name:
            description = f"{label}: {first_name} against {grader_name}, times as fast"
            yield check_minimum(description, seconds / first_seconds, target_speedups.get(grader_name))


def report_agreement(label: str, gradings: GradingsByGrader, cases: list[Case]) -> Iterator[Result]:
    """Yield each grader's agreement with the physicians' majority, and each pair of physicians' with one another."""
    for grader_name, case_gradings in gradings.items():
        pairs_by_case = [
            _build_majority_pairs(case, grading) for case, grading in zip(cases, case_gradings, strict=True)
        ]
        agreement = measure(list(chain.from_iterable(pairs_by_case)))
        prefix = f"{label}, {grader_name}"
        yield Result(f"{prefix}: unscored", sum(grading.met_values.count(None) for grading in case_gradings))
        if agreement.n:
            low, high = _compute_kappa_interval(pairs_by_case)
            yield Result(f"{prefix}: kappa on {agreement.n} ({low:.2f} to {high:.2f})", agreement.kappa or 0)
            yield Result(f"{prefix}: macro F1", agreement.macro_f1 or 0)

    votes_by_item = [votes for case in cases for votes in _get_votes_by_item(case)]
    for first, second in combinations(range(PHYSICIAN_COUNT), 2):
        agreement = measure([Pair(0, votes[first], votes[second]) for votes in votes_by_item])
        description = (
            f"{label}, physicians {first + 1} and {second + 1}: kappa (macro F1 {agreement.macro_f1 or 0:.2f})"
        )
        yield Result(description, agreement.kappa or 0)


@cache
def _compute_source_digest() -> str:
    """Hash the code and the prompt templates of `TIMED_PACKAGES`."""
    library_directory = Path(apter.__file__).parent
    paths = [path for package in TIMED_PACKAGES for path in (library_directory / package).rglob("*")]
    return compute_digest(sorted(path.read_text() for path in paths if path.suffix in (".py", ".jinja")))


def _get_votes_by_item(case: Case) -> list[list[bool]]:
    """Return the physicians' labels for each item, on the only response of `case`."""
    labels = case.responses[0].verdicts
    return [[bool(label.met) for label in labels if label.item == item.id] for item in case.rubric]


def _build_majority_pairs(case: Case, grading: Grading) -> list[Pair]:
    """Pair each scored verdict in `grading` with the physicians' majority label."""
    pairs = []
    for met, votes in zip(grading.met_values, _get_votes_by_item(case), strict=True):
        majority = get_majority_vote(votes)
        if met is not None and majority is not None:
            pairs.append(Pair(case.id, met, majority))
    return pairs


def _compute_kappa_interval(pairs_by_case: list[list[Pair]]) -> tuple[float, float]:
    """Return the bounds of kappa's 95% bootstrap interval, resampling whole cases."""
    generator = random.Random(0)
    kappas = []
    for _ in range(BOOTSTRAP_SAMPLE_COUNT):
        sample = generator.choices(pairs_by_case, k=len(pairs_by_case))
        kappas.append(measure(list(chain.from_iterable(sample))).kappa or 0)
    kappas.sort()
    tail_count = BOOTSTRAP_SAMPLE_COUNT // 40
    return kappas[tail_count], kappas[-tail_count]
