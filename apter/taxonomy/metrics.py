"""A taxonomy's accuracy on labeled traces, and the selection of the modes that improve it."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from apter.cases import ANY_ERROR_ITEM, Case, Response
from apter.errors import InvalidInputError
from apter.review.consensus import ReviewerLabel, compute_consensus
from apter.stats.intervals import BernoulliTrial, Interval, Rate, combine_intervals, compute_weighted_rate

MIN_TRACES_TO_PRUNE = 5


class ClassifiedTrace(NamedTuple):
    """A trace's true label, and the IDs of the modes that the classifier detected in it."""

    query: Hashable
    correct: bool
    detected_mode_ids: frozenset[str]


class ModeRates(NamedTuple):
    """How often one mode is detected in wrong traces, and in correct ones."""

    true_positive_rate: Rate
    false_positive_rate: Rate


@dataclass(frozen=True)
class TaxonomyAccuracy:
    """A classifier's accuracy. As in the paper, the positive class is a correct trace."""

    specificity: Rate
    """The fraction of wrong traces in which a mode is detected."""
    recall: Rate
    """The fraction of correct traces in which none is."""

    @property
    def balanced_accuracy(self) -> Interval | None:
        """The mean of the two rates, or None unless there are both correct and wrong traces."""
        if not self.specificity.total or not self.recall.total:
            return None
        return combine_intervals([(0.5, self.specificity), (0.5, self.recall)])


def compute_accuracy(traces: Sequence[ClassifiedTrace]) -> TaxonomyAccuracy:
    """Compute the accuracy on `traces` of predicting that a trace is wrong if any mode is detected in it."""
    wrong_trials = [BernoulliTrial(trace.query, bool(trace.detected_mode_ids)) for trace in traces if not trace.correct]
    correct_trials = [BernoulliTrial(trace.query, not trace.detected_mode_ids) for trace in traces if trace.correct]
    return TaxonomyAccuracy(compute_weighted_rate(wrong_trials), compute_weighted_rate(correct_trials))


def compute_mode_rates(mode_id: str, traces: Sequence[ClassifiedTrace]) -> ModeRates:
    """Compute how often the mode `mode_id` is detected in the wrong `traces`, and in the correct ones."""
    wrong_trials = []
    correct_trials = []
    for trace in traces:
        trial = BernoulliTrial(trace.query, mode_id in trace.detected_mode_ids)
        if trace.correct:
            correct_trials.append(trial)
        else:
            wrong_trials.append(trial)
    return ModeRates(compute_weighted_rate(wrong_trials), compute_weighted_rate(correct_trials))


def select_modes_greedily(mode_ids: Collection[str], traces: Sequence[ClassifiedTrace]) -> set[str]:
    """Return the subset of `mode_ids` to leave enabled.

    Repeatedly select the mode that most increases balanced accuracy on `traces`, until none does. Then also select
    every mode that adds no false positive. Raise `InvalidInputError` if `traces` is too small or no mode helps.
    """
    wrong_traces = [trace for trace in traces if not trace.correct]
    correct_traces = [trace for trace in traces if trace.correct]
    if min(len(wrong_traces), len(correct_traces)) < MIN_TRACES_TO_PRUNE:
        raise InvalidInputError(
            f"Pruning takes at least {MIN_TRACES_TO_PRUNE} correct and {MIN_TRACES_TO_PRUNE} wrong held-out traces. "
            f"There are {len(correct_traces)} and {len(wrong_traces)}."
        )
    sorted_ids = sorted(mode_ids)
    true_positives = {mode_id: _find_detection_indexes(mode_id, wrong_traces) for mode_id in sorted_ids}
    false_positives = {mode_id: _find_detection_indexes(mode_id, correct_traces) for mode_id in sorted_ids}
    selected_true_positives: set[int] = set()
    selected_false_positives: set[int] = set()

    def compute_gain(mode_id: str) -> int:
        """Compute the change in balanced accuracy from adding `mode_id`, scaled to an integer."""
        new_true_count = len(true_positives[mode_id] - selected_true_positives)
        new_false_count = len(false_positives[mode_id] - selected_false_positives)
        return new_true_count * len(correct_traces) - new_false_count * len(wrong_traces)

    while True:
        best_id = max(sorted_ids, key=compute_gain)
        if compute_gain(best_id) <= 0:
            break
        selected_true_positives |= true_positives[best_id]
        selected_false_positives |= false_positives[best_id]
    if not selected_true_positives:
        raise InvalidInputError("No mode finds wrong traces more often than correct ones. Try a stronger judge.")
    return {mode_id for mode_id in sorted_ids if false_positives[mode_id] <= selected_false_positives}


def iter_classified_traces(cases: Iterable[Case], judge: str) -> Iterator[ClassifiedTrace]:
    """Yield the responses in `cases` that have a true label and that `judge` has classified."""
    for case in cases:
        mode_id_by_item = {item.id: item.criterion for item in case.modes}
        for response in case.responses:
            is_correct = _get_true_label(response)
            met_by_item = {
                verdict.item: verdict.met
                for verdict in response.verdicts
                if verdict.judge == judge and verdict.item in mode_id_by_item
            }
            if is_correct is not None and met_by_item.get(ANY_ERROR_ITEM.id) is not None:
                detected_mode_ids = frozenset(mode_id_by_item[item_id] for item_id, met in met_by_item.items() if met)
                yield ClassifiedTrace(case.id, is_correct, detected_mode_ids)


def _find_detection_indexes(mode_id: str, traces: Sequence[ClassifiedTrace]) -> set[int]:
    return {index for index, trace in enumerate(traces) if mode_id in trace.detected_mode_ids}


def _get_true_label(response: Response) -> bool | None:
    """Return whether `response` is correct, by the reviewers' consensus on the whole trace or else its own field."""
    labels = [
        ReviewerLabel(verdict.reviewer, verdict.stream, verdict.met)
        for verdict in response.verdicts
        if verdict.reviewer and verdict.item == ANY_ERROR_ITEM.id and verdict.met is not None
    ]
    has_error = compute_consensus(labels).met
    return response.correct if has_error is None else not has_error
