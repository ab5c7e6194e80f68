"""Classifying a trace as correct or wrong, with a taxonomy and any judge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from apter.backends.base import Messages, Model, build_user_messages
from apter.backends.scheduler import Task, run_tasks
from apter.cases import ANY_ERROR_ITEM, Item
from apter.judge.base import BaseJudge, ItemVerdict, JudgeInput
from apter.taxonomy.compression import compress_trace
from apter.taxonomy.modes import NO_ANSWER_MODE, FailureMode, Taxonomy

COMPRESSION_THRESHOLD = 4_000
"""A trace with more characters than this is compressed before it is classified."""
CHECKED_MODE_FRACTION = 1 / 3
MIN_MODE_BUDGET = 4


@dataclass(frozen=True)
class Classification:
    """The result of classifying one trace."""

    checked_modes: Sequence[tuple[FailureMode, ItemVerdict]] = ()
    """Each mode that the second stage checked, with its verdict. The other modes were skipped."""
    error_message: str = ""
    """Why the first stage failed, if it did."""

    @property
    def detected_modes(self) -> list[FailureMode]:
        return [mode for mode, verdict in self.checked_modes if verdict.met]

    @property
    def trace_verdict(self) -> ItemVerdict:
        """The verdict on the whole trace: met if any mode was detected, and unscored if any call failed."""
        if self.error_message:
            return ItemVerdict(None, reason=self.error_message)
        for _, verdict in self.checked_modes:
            if verdict.met is None:
                return ItemVerdict(None, reason=verdict.reason)
        reason = " ".join(f"{mode.id}: {mode.description}" for mode in self.detected_modes)
        return ItemVerdict(bool(self.detected_modes), reason=reason)

    @property
    def score(self) -> float | None:
        """1 for a correct trace, 0 for a wrong one, and None if it is unscored."""
        has_error = self.trace_verdict.met
        if has_error is None:
            return None
        return 0.0 if has_error else 1.0

    @property
    def verdicts(self) -> list[tuple[Item, ItemVerdict]]:
        """The (item, verdict) for the whole trace, followed by one for each checked mode."""
        mode_verdicts = [(mode.item, verdict) for mode, verdict in self.checked_modes]
        return [(ANY_ERROR_ITEM, self.trace_verdict), *mode_verdicts]


@dataclass(frozen=True)
class Classifier:
    """A two-stage classifier: `judge` tags a trace with the keywords of `taxonomy`, then checks their modes."""

    judge: BaseJudge
    taxonomy: Taxonomy
    check_all_modes: bool = False
    """Skip the first stage, and check every enabled mode."""
    require_answer: bool = False
    """Also check that the trace states an answer. A reward needs this, because a trace with no steps has no errors."""

    @property
    def models(self) -> list[Model]:
        return self.judge.models

    def classify_trace(self, prompt: Messages, trace: str) -> Task[Classification]:
        """Classify `trace`, a response to `prompt`. An empty trace is wrong, and needs no model call."""
        if not trace.strip():
            return Classification([(NO_ANSWER_MODE, ItemVerdict(True, reason="It is empty."))])
        if len(trace) > COMPRESSION_THRESHOLD:
            trace = yield from compress_trace(self.models[0], prompt, trace)

        modes = self.taxonomy.enabled_modes
        if not self.check_all_modes:
            modes_by_keyword = self.taxonomy.group_by_keyword()
            keyword_items = [Item(text=keyword) for keyword in modes_by_keyword]
            keyword_input = JudgeInput(prompt, trace, item_kind="keyword")
            keyword_verdicts = yield from self.judge.judge_items(keyword_input, keyword_items)
            for verdict in keyword_verdicts:
                if verdict.met is None:
                    return Classification(error_message=verdict.reason or "The judge did not tag it.")
            mode_budget = max(MIN_MODE_BUDGET, CHECKED_MODE_FRACTION * len(modes))
            modes = _select_tagged_modes(zip(modes_by_keyword.values(), keyword_verdicts, strict=True), mode_budget)

        if self.require_answer:
            modes = [*modes, NO_ANSWER_MODE]
        if not modes:
            return Classification()
        mode_input = JudgeInput(prompt, trace, item_kind="error")
        mode_verdicts = yield from self.judge.judge_items(mode_input, [mode.item for mode in modes])
        return Classification(list(zip(modes, mode_verdicts, strict=True)))

    def __call__(self, prompt: str | Messages, trace: str) -> Classification:
        """Classify one `trace`, and block until the result is ready."""
        messages = build_user_messages(prompt) if isinstance(prompt, str) else prompt
        [classification] = run_tasks([self.classify_trace(messages, trace)], self.models)
        return classification


def _select_tagged_modes(
    keyword_groups: Iterable[tuple[list[FailureMode], ItemVerdict]], mode_budget: float
) -> list[FailureMode]:
    """Return the modes of the tagged keywords. `keyword_groups` has each keyword's modes and the verdict on it.

    Keywords are added in descending probability. After the first, one is skipped if its modes would exceed
    `mode_budget`. A keyword whose verdict has no probability cannot be ranked, and is always added.
    """
    verdicts_and_modes = [(verdict, modes) for modes, verdict in keyword_groups if verdict.met]
    verdicts_and_modes.sort(key=lambda pair: -(pair[0].p or 1))
    selected_modes: list[FailureMode] = []
    for verdict, modes in verdicts_and_modes:
        is_within_budget = len(selected_modes) + len(modes) <= mode_budget
        if not selected_modes or verdict.p is None or is_within_budget:
            selected_modes += modes
    return selected_modes
