"""Simulating the review queue on a case file. A reviewer's label is read only when the queue requests it."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from apter.cases import Case, Verdict
from apter.errors import InvalidInputError
from apter.judge.calibrated import compute_log_odds
from apter.review.consensus import ReviewerLabel, compute_consensus
from apter.review.overlap import PassageMatcher, split_sentences
from apter.review.prioritizer import ReviewPrioritizer, VerdictFeatures
from apter.review.queue import RERANK_INTERVAL, select_priority_items, should_sample_audit
from apter.scoring import compute_score_effects
from apter.stats.correction import AuditLabel, compute_corrected_rate
from apter.stats.intervals import Interval
from apter.thinking import split_thinking

_MAX_RANKING_COUNT = 2_000
_ROUNDING_TOLERANCE = 1e-9

_LabelByIndex = dict[int, bool | None]


class EntryKey(NamedTuple):
    query_id: str
    response_id: str
    item_id: str


@dataclass(frozen=True)
class ReplayEntry:
    """One item of one response that has a verdict by the judge and by at least one reviewer."""

    key: EntryKey
    judge_met: bool | None
    is_rollout: bool
    features: VerdictFeatures | None
    """None if the verdict is unscored or comes from a rule, and so cannot be prioritized."""
    reviewer_verdicts: list[Verdict]

    @property
    def label(self) -> bool | None:
        """The reviewers' consensus."""
        labels = (
            ReviewerLabel(verdict.reviewer, verdict.stream, bool(verdict.met)) for verdict in self.reviewer_verdicts
        )
        return compute_consensus(labels).met

    @property
    def is_error(self) -> bool:
        """Whether the judge and the reviewers both decided the item, and disagree."""
        return {self.judge_met, self.label} == {True, False}


@dataclass(frozen=True)
class ReplayResult:
    reviewed_entries: list[ReplayEntry]
    audited_count: int
    estimate: Interval
    """The fraction of items that are met, corrected by the audit."""


class QueueReplay:
    """The review queue for the verdicts of `judge` in `cases`."""

    def __init__(self, cases: Iterable[Case], judge: str) -> None:
        self.entries: list[ReplayEntry] = []
        judges: set[str] = set()
        for case in cases:
            self.entries += _build_entries(case, judge)
            judges.update(verdict.judge for response in case.responses for verdict in response.verdicts)
        judges.discard("")
        if judge not in judges:
            judge_names = ", ".join(sorted(judges)) or "none"
            raise InvalidInputError(f"The file has no verdicts by {judge}. Its judges: {judge_names}.")
        if not self.entries:
            raise InvalidInputError(f"No item has both a reviewer's verdict and one by {judge}.")
        # The index in `entries` of each of the prioritizer's rows.
        self._entry_index_by_row = [index for index, entry in enumerate(self.entries) if entry.features]

    def run(self, budget: float, seed: int) -> ReplayResult:
        """Review the fraction `budget` of the entries, interleaving prioritized tasks with an audit seeded by `seed`.

        An entry that the audit samples after it was prioritized does not count against the budget again.
        """
        max_label_count = int(budget * len(self.entries) + _ROUNDING_TOLERANCE)
        rerank_interval = max(RERANK_INTERVAL, len(self.entries) // _MAX_RANKING_COUNT)
        population = [index for index, entry in enumerate(self.entries) if not entry.is_rollout]
        audit_queue = random.Random(seed).sample(population, len(population))

        labels: _LabelByIndex = {}
        audited_indexes: list[int] = []
        prioritized_count = 0
        prioritized_tasks: Iterator[list[int]] = iter([])
        label_count_at_ranking = -RERANK_INTERVAL
        while len(labels) < max_label_count:
            task: list[int] = []
            is_audit_turn = bool(audit_queue) and should_sample_audit(len(audited_indexes), prioritized_count)
            if not is_audit_turn:
                if len(labels) - label_count_at_ranking >= rerank_interval:
                    prioritized_tasks = self._iter_prioritized_tasks(labels)
                    label_count_at_ranking = len(labels)
                task = next(prioritized_tasks, [])[: max_label_count - len(labels)]
                prioritized_count += len(task)
            if not task:
                if not audit_queue:
                    break
                task = [audit_queue.pop()]
                audited_indexes += task
            labels.update({index: self.entries[index].label for index in task})

        estimate = self._estimate_met_rate(population, audited_indexes, labels)
        return ReplayResult([self.entries[index] for index in labels], len(audited_indexes), estimate)

    @cached_property
    def _prioritizer(self) -> ReviewPrioritizer:
        return ReviewPrioritizer([entry.features for entry in self.entries if entry.features])

    @cached_property
    def _rows_by_response(self) -> dict[tuple[str, str], list[int]]:
        """The prioritizer's rows for each (query ID, response ID)."""
        rows_by_response = defaultdict(list)
        for row, index in enumerate(self._entry_index_by_row):
            key = self.entries[index].key
            rows_by_response[key.query_id, key.response_id].append(row)
        return rows_by_response

    def _iter_prioritized_tasks(self, labels: _LabelByIndex) -> Iterator[list[int]]:
        """Rank the entries once, then yield the entry indexes of one response at a time, highest priority first.

        The caller adds to `labels` between tasks, and the entries labeled by then are skipped.
        """
        index_by_row = self._entry_index_by_row
        if not index_by_row:
            return
        label_by_row = {}
        for row, index in enumerate(index_by_row):
            label = labels.get(index)
            if label is not None:
                label_by_row[row] = label
        error_probabilities = self._prioritizer.predict_error_probabilities(label_by_row)
        priorities = self._prioritizer.compute_priorities(error_probabilities)

        for top_row in (-priorities).argsort(kind="stable"):
            if index_by_row[top_row] in labels:
                continue
            key = self.entries[index_by_row[top_row]].key
            response_rows = self._rows_by_response[key.query_id, key.response_id]
            unlabeled_rows = [row for row in response_rows if index_by_row[row] not in labels]
            yield select_priority_items({index_by_row[row]: priorities[row] for row in unlabeled_rows})

    def _estimate_met_rate(self, population: list[int], audited_indexes: list[int], labels: _LabelByIndex) -> Interval:
        """Estimate the met fraction of the entries in `population`, from the `labels` of `audited_indexes`."""
        audit_labels = []
        for index in audited_indexes:
            entry = self.entries[index]
            label = labels[index]
            if label is not None:
                audit_labels.append(AuditLabel(entry.key.query_id, entry.judge_met, label))
        verdict_counts = Counter(self.entries[index].judge_met for index in population)
        return compute_corrected_rate(verdict_counts, audit_labels)


def _build_entries(case: Case, judge: str) -> Iterator[ReplayEntry]:
    """Yield an entry for each item of each response in `case` that both `judge` and a reviewer have a verdict on."""
    items = case.rubric + case.modes
    item_texts = [item.text for item in items]
    score_effects = compute_score_effects([item.weight for item in case.rubric])
    score_effects += compute_score_effects([item.weight for item in case.modes])
    for response in case.responses:
        sentences = split_sentences(split_thinking(response.text).answer)
        matcher = PassageMatcher(case.question, sentences, item_texts)
        verdicts_by_item = defaultdict(list)
        for verdict in response.verdicts:
            verdicts_by_item[verdict.item].append(verdict)

        for item, score_effect in zip(items, score_effects, strict=True):
            verdicts = verdicts_by_item[item.id]
            judge_verdict = next((verdict for verdict in verdicts if verdict.judge == judge), None)
            reviewer_verdicts = [verdict for verdict in verdicts if verdict.reviewer and verdict.met is not None]
            if not judge_verdict or not reviewer_verdicts:
                continue
            features = None
            if judge_verdict.met is not None and not item.rule:
                features = VerdictFeatures(
                    response=(case.id, response.id),
                    item=(case.id, item.id),
                    criterion=item.criterion,
                    met=judge_verdict.met,
                    score_effect=score_effect,
                    judge_log_odds=_get_log_odds_by_judge(verdicts),
                    overlap=matcher.compute_overlap(item.text),
                )
            key = EntryKey(case.id, response.id, item.id)
            yield ReplayEntry(key, judge_verdict.met, response.rollout, features, reviewer_verdicts)


def _get_log_odds_by_judge(verdicts: list[Verdict]) -> dict[str, float]:
    return {verdict.judge: compute_log_odds(verdict.met, verdict.p) for verdict in verdicts if verdict.judge}
