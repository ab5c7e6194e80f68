"""Compares three methods that classify a ProcessBench trace as correct or wrong, on the same model."""

import json
import random
from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from apter.backends.base import Model, Request, build_user_messages
from apter.backends.scheduler import generate_reply, run_tasks
from apter.backends.structured import REASONING_TOKENS
from apter.backends.usage import TokenPrices, UsageTracker
from apter.judge import Judge
from apter.prompts import fence_text
from apter.stats.intervals import Interval
from apter.stats.means import compute_macro_mean
from apter.taxonomy import Classifier, Taxonomy
from apter.taxonomy.metrics import ClassifiedTrace, TaxonomyAccuracy, compute_accuracy
from apter.text import compute_digest, strip_reasoning
from benchmarks import processbench
from benchmarks.judge.comparison import count_computed_tokens
from benchmarks.result import Result, check_maximum, format_number
from benchmarks.taxonomy.mining import connect_model, load_or_mine_taxonomy

PLAIN_JUDGE = "Plain judge"
TWO_STAGES = "Two stages"
EVERY_MODE = "Every mode"
METHODS = (PLAIN_JUDGE, TWO_STAGES, EVERY_MODE)
MAX_TRACE_LENGTH = 1_200
MAX_CHECKED_FRACTION = 1 / 3


class TraceGroup(NamedTuple):
    has_correct_steps: bool
    has_correct_answer: bool
    size_multiplier: int
    """The number of traces, as a multiple of `--queries`."""
    subsets: tuple[str, ...] = ("gsm8k",)


CORRECT = TraceGroup(has_correct_steps=True, has_correct_answer=True, size_multiplier=2)
WRONG = TraceGroup(has_correct_steps=False, has_correct_answer=False, size_multiplier=2)
# GSM8K alone has too few short traces of this kind.
WRONG_STEPS_ONLY = TraceGroup(
    has_correct_steps=False, has_correct_answer=True, size_multiplier=1, subsets=("gsm8k", "math")
)


class Trace(NamedTuple):
    id: str
    problem: str
    text: str
    group: TraceGroup


class Prediction(NamedTuple):
    is_wrong: bool | None
    """None if the trace is unscored."""
    checked_mode_count: int
    computed_tokens: int


def measure_classification(options: Namespace) -> Iterator[Result]:
    traces = _sample_traces(options.data, options.queries)
    mean_checked_counts = {}
    for method, predictions in _classify_traces(traces, options).items():
        yield from _report_method(method, predictions)
        mean_checked_counts[method] = fmean(prediction.checked_mode_count for prediction in predictions.values())
    mode_count = mean_checked_counts[EVERY_MODE]
    measure = f"Fraction of the {mode_count:.0f} modes that the two stages check"
    yield check_maximum(measure, mean_checked_counts[TWO_STAGES] / mode_count, MAX_CHECKED_FRACTION)


def _sample_traces(data_directory: Path, base_size: int) -> list[Trace]:
    """Sample short traces of each group. The sample for a larger `base_size` contains that for a smaller one."""
    traces = []
    for group in (CORRECT, WRONG, WRONG_STEPS_ONLY):
        rows = [row for subset in group.subsets for row in processbench.load_rows(data_directory, subset)]
        candidates = [row for row in rows if _is_candidate(row, group)]
        shuffled_rows = random.Random(0).sample(candidates, len(candidates))
        for row in shuffled_rows[: group.size_multiplier * base_size]:
            traces.append(Trace(row["id"], row["problem"], "\n".join(row["steps"]), group))
    return traces


def _is_candidate(row: dict, group: TraceGroup) -> bool:
    """Return whether `row` is short and in `group`. Its `label` is the index of the first wrong step, or -1."""
    has_correct_steps = row["label"] == -1
    is_in_group = (
        has_correct_steps == group.has_correct_steps and row["final_answer_correct"] == group.has_correct_answer
    )
    return is_in_group and len(" ".join(row["steps"])) < MAX_TRACE_LENGTH


def _classify_traces(traces: list[Trace], options: Namespace) -> dict[str, dict[Trace, Prediction]]:
    """Return each method's predictions for `traces`. Each one is cached in `options.work` as soon as it is made."""
    taxonomy, _ = load_or_mine_taxonomy(options)
    model = connect_model(options)
    digest = compute_digest(options.model, options.base_url, taxonomy.to_json(), length=8)
    cache_path = options.work / f"predictions-{digest}.json"
    cache = json.loads(cache_path.read_text()) if cache_path.exists() else {}
    predictions_by_method: dict[str, dict[Trace, Prediction]] = {method: {} for method in METHODS}
    for trace, method in product(traces, METHODS):
        cache_key = f"{method} {trace.id}"
        if cache_key not in cache:
            cache[cache_key] = _classify_trace(method, model, taxonomy, trace)._asdict()
            cache_path.write_text(json.dumps(cache))
        predictions_by_method[method][trace] = Prediction(**cache[cache_key])
    return predictions_by_method


def _classify_trace(method: str, model: Model, taxonomy: Taxonomy, trace: Trace) -> Prediction:
    tracker = UsageTracker()
    tracked_model = tracker.wrap_model(model, TokenPrices())
    if method == PLAIN_JUDGE:
        is_wrong = _ask_plain_judge(tracked_model, trace)
        checked_mode_count = 0
    else:
        classifier = Classifier(Judge(tracked_model), taxonomy, check_all_modes=method == EVERY_MODE)
        classification = classifier(trace.problem, trace.text)
        is_wrong = classification.trace_verdict.met
        checked_mode_count = len(classification.checked_modes)
    return Prediction(is_wrong, checked_mode_count, count_computed_tokens(tracker.usage))


def _ask_plain_judge(model: Model, trace: Trace) -> bool | None:
    """Return whether `model` considers `trace` wrong, without a taxonomy, or None if it answers neither yes nor no."""
    prompt = (
        f"Problem:\n{fence_text(trace.problem)}\n\nSolution:\n{fence_text(trace.text)}\n\n"
        "Is this solution correct? Answer Yes or No."
    )
    if model.spec.capabilities.top_logprobs:
        [reply] = model.predict_yes_probabilities([prompt]).result()
        return None if reply.p is None else reply.p < 0.5
    [reply] = run_tasks([generate_reply(model, Request(build_user_messages(prompt), REASONING_TOKENS))], [model])
    answer = strip_reasoning(reply.text).strip(" *\n").lower()
    return {"ye": False, "no": True}.get(answer[:2])


def _report_method(method: str, predictions: dict[Trace, Prediction]) -> Iterator[Result]:
    accuracy = _compute_group_accuracy(predictions, CORRECT, WRONG)
    detection_rate = _compute_group_accuracy(predictions, WRONG_STEPS_ONLY).specificity
    token_counts = [prediction.computed_tokens for prediction in predictions.values()]
    intervals: dict[str, Interval | None] = {
        f"specificity on {accuracy.specificity.total}": accuracy.specificity,
        f"recall on {accuracy.recall.total}": accuracy.recall,
        "balanced accuracy": accuracy.balanced_accuracy,
        f"detection rate on {detection_rate.total} with wrong steps and a correct answer": detection_rate,
        "tokens computed per trace": compute_macro_mean([token_counts]),
    }
    for name, interval in intervals.items():
        if interval is not None:
            bounds = f"{format_number(interval.low)} to {format_number(interval.high)}"
            yield Result(f"{method}: {name} (95% interval: {bounds})", interval.value)
    yield Result(f"{method}: unscored", sum(1 for prediction in predictions.values() if prediction.is_wrong is None))


def _compute_group_accuracy(predictions: dict[Trace, Prediction], *groups: TraceGroup) -> TaxonomyAccuracy:
    """Compute the accuracy of the scored `predictions` for the traces in `groups`."""
    classified_traces = []
    for trace, prediction in predictions.items():
        if trace.group in groups and prediction.is_wrong is not None:
            # The accuracy depends only on whether any mode was detected.
            detected_mode_ids = frozenset(["any"] if prediction.is_wrong else [])
            classified_traces.append(ClassifiedTrace(trace.problem, trace.group == CORRECT, detected_mode_ids))
    return compute_accuracy(classified_traces)
