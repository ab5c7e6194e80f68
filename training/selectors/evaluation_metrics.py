"""The metrics of an evaluation, each a mean over queries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from apter.stats.intervals import Interval
from apter.stats.means import compute_macro_mean
from criteria.selectors.framework import get_criterion_names
from training.models import Evaluation, Run
from workspace.models import Job


class _ResultRow(NamedTuple):
    """The columns of an `EvaluationResult` that the metrics use."""

    query_id: int
    is_base: bool
    set_name: str
    has_rubric: bool
    score: float | None
    criterion_scores: dict[str, float | None]
    reference_kind: str
    is_correct: bool | None


class _QueryMeans(NamedTuple):
    """One query's mean over the responses of the evaluated model, and over those of the base model."""

    value: float
    base: float


Measure = Callable[[_ResultRow], float | None]
"""Returns a result's value for one metric, or None if the metric does not apply to it."""

MEASURES: dict[str, Measure] = {
    "Rubric score": lambda row: row.score,
    "Final-answer accuracy": lambda row: row.is_correct if row.reference_kind == "maths" else None,
    "Multiple-choice accuracy": lambda row: row.is_correct if row.reference_kind == "choice" else None,
}


@dataclass(frozen=True)
class EvaluationMetric:
    """With a base model, `value`, `base` and `gain` all cover the queries that were scored for both models."""

    name: str
    set_name: str
    query_count: int
    value: Interval
    base: Interval | None = None
    gain: Interval | None = None
    criterion: str = ""


class EvaluationMetrics:
    """Computes metrics from the results of `evaluation`, except those of `hidden_response_ids`."""

    def __init__(self, evaluation: Evaluation, hidden_response_ids: Sequence[int] = ()) -> None:
        self._evaluation = evaluation
        results = evaluation.results.exclude(response__in=hidden_response_ids)
        columns = ["response__query", *_ResultRow._fields[1:]]
        self._rows = [_ResultRow(*values) for values in results.values_list(*columns)]

    @property
    def unscored_count(self) -> int:
        return len([row for row in self._rows if row.has_rubric and row.score is None])

    def compute_average(self) -> EvaluationMetric | None:
        """Average the sets with equal weight. A query counts by its reference if it has one, else by its rubric."""
        return self._compute_metric(
            "Average of the sets", self._rows, lambda row: row.is_correct if row.reference_kind else row.score
        )

    def compute_by_set(self) -> list[EvaluationMetric]:
        """Compute each of the `MEASURES` on each set that it applies to."""
        metrics = []
        for set_name in sorted({row.set_name for row in self._rows}):
            rows = [row for row in self._rows if row.set_name == set_name]
            for name, measure in MEASURES.items():
                metric = self._compute_metric(name, rows, measure)
                if metric:
                    metrics.append(replace(metric, set_name=set_name))
        return metrics

    def compute_by_criterion(self) -> list[EvaluationMetric]:
        """Compute the score on each criterion's items, with all sets pooled. The lowest comes first."""
        criterion_names = get_criterion_names(self._evaluation.project)
        rows_by_criterion = defaultdict(list)
        for row in self._rows:
            for criterion, score in row.criterion_scores.items():
                rows_by_criterion[criterion].append(row._replace(set_name="", score=score))
        metrics = []
        for criterion, rows in rows_by_criterion.items():
            metric = self._compute_metric(criterion_names.get(criterion, criterion), rows, MEASURES["Rubric score"])
            if metric:
                metrics.append(replace(metric, criterion=criterion))
        return sorted(metrics, key=lambda metric: metric.value.value)

    def _compute_metric(self, name: str, rows: Sequence[_ResultRow], measure: Measure) -> EvaluationMetric | None:
        """Compute the macro mean of `measure` over the sets in `rows`. Return None if it applies to no query."""
        has_base = bool(self._evaluation.base_name)
        sets = _compute_query_means(rows, measure, has_base)
        value = _compute_clipped_mean([means.value for means in queries] for queries in sets)
        if not value:
            return None
        query_count = sum(len(queries) for queries in sets)
        metric = EvaluationMetric(name=name, set_name="", query_count=query_count, value=value)
        if not has_base:
            return metric
        base = _compute_clipped_mean([means.base for means in queries] for queries in sets)
        gain = compute_macro_mean([means.value - means.base for means in queries] for queries in sets)
        if gain and abs(gain.value) <= 1:
            gain = Interval(gain.value, max(-1, gain.low), min(1, gain.high))
        return replace(metric, base=base, gain=gain)


def compute_latest_evaluation_average(run: Run, hidden_response_ids: Sequence[int]) -> EvaluationMetric | None:
    """Compute the average of the latest finished evaluation of the run's most trained evaluated snapshot, if any."""
    evaluations = run.project.evaluations.filter(snapshot__run=run, job__state=Job.State.DONE)
    evaluation = evaluations.order_by("-snapshot__step", "-id").first()
    return EvaluationMetrics(evaluation, hidden_response_ids).compute_average() if evaluation else None


def _compute_query_means(rows: Sequence[_ResultRow], measure: Measure, has_base: bool) -> list[list[_QueryMeans]]:
    """Return each set's list of query means. With `has_base`, skip the queries that either model has no value for."""
    values_by_query = defaultdict[tuple[str, int], tuple[list[float], list[float]]](lambda: ([], []))
    for row in rows:
        value = measure(row)
        if value is not None:
            model_values, base_values = values_by_query[row.set_name, row.query_id]
            (base_values if row.is_base else model_values).append(value)
    means_by_set = defaultdict(list)
    for (set_name, _), (model_values, base_values) in values_by_query.items():
        if model_values and (base_values or not has_base):
            means_by_set[set_name].append(_QueryMeans(fmean(model_values), fmean(base_values or [0])))
    return list(means_by_set.values())


def _compute_clipped_mean(groups: Iterable[list[float]]) -> Interval | None:
    """Compute the macro mean of `groups`, with its value and bounds clipped to [0, 1]."""
    mean = compute_macro_mean(groups)
    if not mean:
        return None
    return Interval(*(min(1, max(0, number)) for number in (mean.value, mean.low, mean.high)))
