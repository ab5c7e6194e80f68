"""The reward of one rollout: by its rubric, its final answer, or the error taxonomy."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from apter.backends.scheduler import Task
from apter.cases import Item
from apter.judge import ItemVerdict
from apter.rules import FinalAnswerRule
from apter.scoring import is_failure, score
from apter.taxonomy.modes import NO_ANSWER_MODE
from apter.training.protocol import RolloutScore
from judging.runtime import build_judge
from judging.taxonomy.actions.classification import build_classifier
from judging.verdict_cache import ProjectVerdictCache
from rubrics.models import Rubric
from rubrics.selectors.items import get_items_by_rubric
from training.models.runs import RunSetup
from workspace.jobs.context import JobContext

FINAL_ANSWER_ITEM = Item(text="Gives the right final answer.", rule=FinalAnswerRule(type="final_answer"))
TAXONOMY_VERDICTS_ADAPTER = TypeAdapter(list[tuple[Item, ItemVerdict]])
"""Reads and writes the stored verdicts of the taxonomy reward, which include their items."""


class ScoredRollout(NamedTuple):
    result: RolloutScore
    verdicts: list[Any]
    """The verdicts behind `result`, as JSON."""


class RubricScorer:
    """Scores rollouts on the items of their rubric, or under the "answer" reward on `FINAL_ANSWER_ITEM` alone."""

    def __init__(
        self, setup: RunSetup, rubric_ids: Iterable[int], context: JobContext, cache: ProjectVerdictCache
    ) -> None:
        self._judge = build_judge(setup.judge, context, cache)
        self._items_by_rubric = get_items_by_rubric(rubric_ids)
        self._is_answer_reward = setup.config.reward == "answer"
        self.models = self._judge.models

    def score_rollout(self, rubric: Rubric, text: str) -> Task[ScoredRollout]:
        """Judge `text` on `rubric`. It fails a criterion if it fails any of that criterion's items."""
        if self._is_answer_reward:
            items = [FINAL_ANSWER_ITEM]
        else:
            items = [item.to_case_item() for item in self._items_by_rubric[rubric.id]]
        verdicts = yield from self._judge.judge_response(rubric.query.prompt, text, items, rubric.query.reference)
        item_verdicts = list(zip(items, verdicts, strict=True))
        result = RolloutScore(
            score=score((item.weight, verdict.met) for item, verdict in item_verdicts),
            failed={} if self._is_answer_reward else _compute_criterion_failures(item_verdicts),
            reason=next((verdict.reason for verdict in verdicts if verdict.met is None), ""),
        )
        return ScoredRollout(result, [asdict(verdict) for verdict in verdicts])


class TaxonomyScorer:
    """Scores rollouts by whether the classifier detects any mode of the judge's error taxonomy."""

    def __init__(self, setup: RunSetup, context: JobContext, cache: ProjectVerdictCache) -> None:
        self._classifier = build_classifier(setup.judge, context, cache, require_answer=True)
        self._modes = [*self._classifier.taxonomy.enabled_modes, NO_ANSWER_MODE]
        self.models = self._classifier.models

    def score_rollout(self, rubric: Rubric, text: str) -> Task[ScoredRollout]:
        """Classify `text` as a response to the query of `rubric`. A mode that was not checked counts as passed."""
        classification = yield from self._classifier.classify_trace(rubric.query.prompt, text)
        if classification.score is None:
            result = RolloutScore(reason=classification.trace_verdict.reason)
        else:
            detected_ids = {mode.id for mode in classification.detected_modes}
            failed = {mode.id: mode.id in detected_ids for mode in self._modes}
            result = RolloutScore(score=classification.score, failed=failed)
        return ScoredRollout(result, TAXONOMY_VERDICTS_ADAPTER.dump_python(classification.verdicts, mode="json"))


def build_reward_scorer(
    setup: RunSetup, rubric_ids: Iterable[int], context: JobContext, cache: ProjectVerdictCache
) -> RubricScorer | TaxonomyScorer:
    """Build the scorer for the judge of `setup`, for rollouts on `rubric_ids`."""
    if setup.judge.taxonomy_id:
        return TaxonomyScorer(setup, context, cache)
    return RubricScorer(setup, rubric_ids, context, cache)


def _compute_criterion_failures(item_verdicts: list[tuple[Item, ItemVerdict]]) -> dict[str, bool]:
    """Return whether any item failed, for each criterion that has a scored verdict."""
    failures: dict[str, bool] = {}
    for item, verdict in item_verdicts:
        if verdict.met is not None:
            failures[item.criterion] = failures.get(item.criterion, False) or is_failure(item.weight, verdict.met)
    return failures
