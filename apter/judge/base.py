"""The interface that all judges implement, with its input and output records."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from apter.backends.base import Messages, Model, build_user_messages
from apter.backends.scheduler import Task, run_tasks
from apter.cases import Item
from apter.judge.guidance import Guidance
from apter.rules import Rule, RuleUndecidedError
from apter.thinking import split_thinking

NO_ANSWER_REASON = "The response has thinking but no answer."


@dataclass(frozen=True)
class ItemVerdict:
    """A verdict on one item. `p` is the probability of met. If it is unscored, `met` is None and `reason` says why."""

    met: bool | None
    p: float | None = None
    reason: str = ""
    quote: str = ""
    key: str = field(default="", compare=False)
    """The key of the model call in the verdict cache."""
    members: tuple["ItemVerdict | None", ...] = ()
    """For a combined judge: the verdict of each member, or None for a member that was not called."""


class JudgeInput(NamedTuple):
    """The text to judge: a `response` to a `prompt`, with the reviewers' `guidance` by criterion ID."""

    prompt: Messages
    response: str
    guidance: Mapping[str, Guidance] = {}
    item_kind: Literal["item", "keyword", "error"] = "item"
    """Whether the items are rubric items, a taxonomy's keywords, or its failure modes."""


class BaseJudge(ABC):
    """A judge. A subclass judges the items that need a model; this class evaluates the rule items."""

    @property
    @abstractmethod
    def models(self) -> list[Model]:
        """The models that the judge calls, for `run_tasks`."""

    @abstractmethod
    def judge_items(self, judge_input: JudgeInput, items: Sequence[Item]) -> Task[list[ItemVerdict]]:
        """Return a verdict on `judge_input` for each of `items`, which is not empty and has no rule items."""

    def judge_response(
        self,
        prompt: Messages,
        response: str,
        items: Sequence[Item],
        reference: str = "",
        *,
        rubric_weights: Sequence[float] = (),
    ) -> Task[list[ItemVerdict]]:
        """Return a verdict on the answer in `response` for each of `items`, in order. Its thinking is not graded.

        Only rules see `reference`; no model does. If `items` is a subset of a rubric, `rubric_weights` has the weights
        of the whole rubric.
        """
        parts = split_thinking(response)
        if parts.is_thinking_only:
            verdict = _build_no_answer_verdict(rubric_weights or [item.weight for item in items])
            return [verdict] * len(items)

        model_items = [item for item in items if not item.rule]
        model_verdicts: list[ItemVerdict] = []
        if model_items:
            model_verdicts = yield from self.judge_items(JudgeInput(prompt, parts.answer), model_items)
        remaining_verdicts = iter(model_verdicts)
        return [
            _apply_rule(item.rule, parts.answer, reference) if item.rule else next(remaining_verdicts) for item in items
        ]

    def __call__(
        self, prompt: str | Messages, response: str, items: Sequence[Item], reference: str = ""
    ) -> list[ItemVerdict]:
        """Run `judge_response`, and block until it returns."""
        messages = build_user_messages(prompt) if isinstance(prompt, str) else prompt
        [verdicts] = run_tasks([self.judge_response(messages, response, items, reference)], self.models)
        return verdicts


def _build_no_answer_verdict(rubric_weights: Sequence[float]) -> ItemVerdict:
    """Build the verdict for every item of a response that has only thinking: unmet, so that its score is 0.

    Judged as an empty text it would meet length limits and items that require an absence. Unscored, it would have no
    disadvantage in training. If no `rubric_weights` are positive, unmet would give the full score, so it is unscored.
    """
    if any(weight > 0 for weight in rubric_weights):
        return ItemVerdict(False, reason=NO_ANSWER_REASON)
    return ItemVerdict(None, reason=f"{NO_ANSWER_REASON} A rubric with only penalties cannot score it.")


def _apply_rule(rule: Rule, response: str, reference: str) -> ItemVerdict:
    try:
        return ItemVerdict(rule.check_response(response, reference))
    except RuleUndecidedError as error:
        return ItemVerdict(None, reason=str(error))
