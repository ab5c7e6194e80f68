"""Per-query metrics of a model's answers, and their paired differences between training methods."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from statistics import fmean
from typing import NamedTuple

from apter.cases import Case, Response
from apter.scoring import score
from apter.stats.intervals import Interval
from apter.stats.means import compute_macro_mean
from benchmarks import kqa
from benchmarks.result import Result

ENTAILMENT_MODEL = "facebook/bart-large-mnli"

ValuesByQuery = dict[str, float]


class RunKey(NamedTuple):
    method_name: str
    seed: int


class MethodComparison:
    """One metric of several methods, on the queries for which every run has a value."""

    def __init__(self, metric_name: str, values_by_run: dict[RunKey, ValuesByQuery]) -> None:
        self.metric_name = metric_name
        self.query_ids = sorted(set.intersection(*map(set, values_by_run.values())))
        self.runs_by_method: dict[str, list[ValuesByQuery]] = defaultdict(list)
        for run_key, values in values_by_run.items():
            self.runs_by_method[run_key.method_name].append(values)

    def compute_gain(self, method_name: str, baseline_name: str) -> Interval:
        """Return the mean difference of `method_name` from `baseline_name`, paired by query."""
        pairs = zip(self._compute_query_means(method_name), self._compute_query_means(baseline_name), strict=True)
        gain = compute_macro_mean([[value - baseline for value, baseline in pairs]], min_sum_of_squares=0)
        assert gain is not None, f"No query has a value of “{self.metric_name}” in every run."
        return gain

    def report_means(self) -> Iterator[Result]:
        """Yield each method's mean, with the means of its seeds, whose spread the gains' intervals omit."""
        for method_name, runs in self.runs_by_method.items():
            seed_means = [fmean(values[query_id] for query_id in self.query_ids) for values in runs]
            seed_text = ", ".join(f"{mean:.3f}" for mean in seed_means)
            measure = f"{self.metric_name}, {method_name}, on {len(self.query_ids)} queries (by seed: {seed_text})"
            yield Result(measure, fmean(self._compute_query_means(method_name)))

    def report_gains(self, method_pairs: list[tuple[str, str]]) -> Iterator[Result]:
        """Yield the gain for each method and baseline in `method_pairs`, if both have runs."""
        for method_name, baseline_name in method_pairs:
            if method_name in self.runs_by_method and baseline_name in self.runs_by_method:
                gain = self.compute_gain(method_name, baseline_name)
                bounds = f"{gain.low:.3f} to {gain.high:.3f}"
                yield Result(f"{self.metric_name}, {method_name} minus {baseline_name} ({bounds})", gain.value)

    def _compute_query_means(self, method_name: str) -> list[float]:
        """Return each query's mean over the runs of `method_name`."""
        runs = self.runs_by_method[method_name]
        return [fmean(values[query_id] for values in runs) for query_id in self.query_ids]


def compute_rubric_scores(cases: list[Case], model_prefix: str) -> ValuesByQuery:
    """Score the answers of the model whose name starts with `model_prefix`. Omit unscored answers."""
    scores = {}
    for case, response in _iter_answers(cases, model_prefix):
        met_by_item_id = {verdict.item: verdict.met for verdict in response.verdicts if verdict.judge}
        scores[case.id] = score((item.weight, met_by_item_id.get(item.id)) for item in case.rubric)
    return {query_id: value for query_id, value in scores.items() if value is not None}


def compute_coverage(cases: list[Case], model_prefix: str) -> ValuesByQuery:
    """Return each answer's mean probability of entailing a must-have statement, by a model that training never used."""
    coverage = {}
    for case, response in _iter_answers(cases, model_prefix):
        statements = kqa.get_must_have_statements(case)
        coverage[case.id] = fmean(_predict_entailment(response.text, statement) for statement in statements)
    return coverage


def _iter_answers(cases: list[Case], model_prefix: str) -> Iterator[tuple[Case, Response]]:
    for case in cases:
        for response in case.responses:
            if response.model.startswith(model_prefix):
                yield case, response


@cache
def _predict_entailment(premise: str, hypothesis: str) -> float:
    classify_pair = _load_entailment_pipeline()
    predictions = classify_pair({"text": premise, "text_pair": hypothesis}, top_k=None, truncation=True)
    return next(prediction["score"] for prediction in predictions if prediction["label"] == "entailment")


@cache
def _load_entailment_pipeline() -> Callable[..., list[dict]]:
    # Importing PyTorch takes seconds and memory, which the other parts do not need.
    from transformers import pipeline

    from apter.backends.local.loading import select_dtype

    return pipeline("text-classification", ENTAILMENT_MODEL, dtype=select_dtype())
