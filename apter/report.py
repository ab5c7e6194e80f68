"""The scores and the judge agreement in a case file, as `apter report` prints them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from apter.cases import ANY_ERROR_ITEM, Case, Response, Verdict
from apter.review.consensus import ADJUDICATION_STREAM, PRIORITIZED_STREAM
from apter.scoring import score
from apter.stats.agreement import Pair, compute_sampling_weights, get_majority_vote, measure
from apter.stats.intervals import Interval
from apter.taxonomy.metrics import ClassifiedTrace, compute_accuracy, iter_classified_traces

_MetByItem = dict[str, bool | None]


class _LabeledVerdict(NamedTuple):
    """A judge's verdict and the reviewers' majority, with the probability that the audit sampled the item."""

    pair: Pair
    inclusion_probability: float | None


def report(cases: Iterable[Case]) -> dict[str, Any]:
    """Compute each judge's score for each response in `cases` ("scores"), and each judge's agreement ("judges").

    Agreement is measured against the reviewers' majority, excluding ties. Labels from prioritized review, and labels
    that the judge was fitted to, do not count towards trust. Rollouts are not scored, because a run stores only its
    failures. A response whose rubric has a reported defect has the score None.
    """
    scores = []
    all_verdicts: dict[str, list[_LabeledVerdict]] = defaultdict(list)
    independent_verdicts: dict[str, list[_LabeledVerdict]] = defaultdict(list)
    traces: dict[str, list[ClassifiedTrace]] = defaultdict(list)
    for case in cases:
        case_verdicts = [verdict for response in case.responses for verdict in response.verdicts]
        if case.modes:
            for judge in {verdict.judge for verdict in case_verdicts if verdict.judge}:
                traces[judge] += iter_classified_traces([case], judge)
        has_defect = any(verdict.reports_rubric_defect for verdict in case_verdicts)
        for response in case.responses:
            for judge, met_by_item in _group_verdicts_by_judge(response).items():
                if not response.rollout:
                    response_score = _score_response(case, met_by_item, has_defect=has_defect)
                    scores.append({"query": case.id, "response": response.id, "judge": judge, "score": response_score})
                all_verdicts[judge] += _match_labels(case.id, met_by_item, response.verdicts)
                independent_labels = _select_independent_labels(response, judge)
                independent_verdicts[judge] += _match_labels(case.id, met_by_item, independent_labels)

    metrics = {judge: _compute_metrics(all_verdicts[judge], independent_verdicts[judge]) for judge in all_verdicts}
    for judge, judge_traces in traces.items():
        if judge_traces:
            metrics[judge]["traces"] = _compute_trace_metrics(judge_traces)
    return {"scores": scores, "judges": metrics}


def _group_verdicts_by_judge(response: Response) -> dict[str, _MetByItem]:
    verdicts_by_judge: dict[str, _MetByItem] = defaultdict(dict)
    for verdict in response.verdicts:
        if verdict.judge:
            verdicts_by_judge[verdict.judge][verdict.item] = verdict.met
    return verdicts_by_judge


def _score_response(case: Case, met_by_item: _MetByItem, *, has_defect: bool) -> float | None:
    """Compute the rubric score from one judge's `met_by_item`, or 0 or 1 if that judge only applied a taxonomy."""
    has_rubric_verdicts = any(item.id in met_by_item for item in case.rubric)
    if ANY_ERROR_ITEM.id in met_by_item and not has_rubric_verdicts:
        has_error = met_by_item[ANY_ERROR_ITEM.id]
        if has_error is None:
            return None
        return 0.0 if has_error else 1.0
    if has_defect:
        return None
    return score((item.weight, met_by_item.get(item.id)) for item in case.rubric)


def _select_independent_labels(response: Response, judge: str) -> list[Verdict]:
    """Return the verdicts on `response` that can test `judge`: not prioritized, and not on items it was fitted to."""
    tuned_item_ids = {verdict.item for verdict in response.verdicts if verdict.judge == judge and verdict.tuned}
    return [
        verdict
        for verdict in response.verdicts
        if verdict.stream != PRIORITIZED_STREAM and verdict.item not in tuned_item_ids
    ]


def _match_labels(query_id: str, met_by_item: _MetByItem, labels: list[Verdict]) -> list[_LabeledVerdict]:
    """Pair each scored verdict in `met_by_item` with the reviewers' majority in `labels`, where there is one."""
    votes_by_item: dict[str, dict[str, bool]] = defaultdict(dict)
    inclusion_by_item: dict[str, float | None] = {}
    # Blind streams sort first, so a reviewer's blind label takes precedence over their prioritized one.
    for label in sorted(labels, key=lambda label: label.stream):
        if label.reviewer and label.met is not None and label.stream != ADJUDICATION_STREAM:
            votes_by_item[label.item].setdefault(label.reviewer, label.met)
            inclusion_by_item.setdefault(label.item, label.inclusion)

    labeled_verdicts = []
    for item_id, judge_met in met_by_item.items():
        reviewers_met = get_majority_vote(votes_by_item[item_id].values())
        if judge_met is not None and reviewers_met is not None:
            pair = Pair(query_id, judge_met, reviewers_met)
            labeled_verdicts.append(_LabeledVerdict(pair, inclusion_by_item[item_id]))
    return labeled_verdicts


def _compute_metrics(verdicts: list[_LabeledVerdict], independent_verdicts: list[_LabeledVerdict]) -> dict[str, Any]:
    """Compute the unweighted agreement on `verdicts`, and trust from the sampling-weighted `independent_verdicts`."""
    agreement = measure([verdict.pair for verdict in verdicts])
    weights = compute_sampling_weights([verdict.inclusion_probability for verdict in independent_verdicts])
    weighted_pairs = [
        verdict.pair._replace(weight=weight) for verdict, weight in zip(independent_verdicts, weights, strict=True)
    ]
    return {
        "n": agreement.n,
        "agreement": agreement.agreement.value if agreement.n else None,
        "kappa": agreement.kappa,
        "macro_f1": agreement.macro_f1,
        "trusted": measure(weighted_pairs).trusted,
    }


def _compute_trace_metrics(traces: list[ClassifiedTrace]) -> dict[str, Any]:
    accuracy = compute_accuracy(traces)
    balanced_accuracy = accuracy.balanced_accuracy
    return {
        "n": len(traces),
        "specificity": _serialize_interval(accuracy.specificity) if accuracy.specificity.total else None,
        "recall": _serialize_interval(accuracy.recall) if accuracy.recall.total else None,
        "balanced_accuracy": _serialize_interval(balanced_accuracy) if balanced_accuracy else None,
    }


def _serialize_interval(interval: Interval) -> dict[str, float]:
    return {"value": interval.value, "low": interval.low, "high": interval.high}
