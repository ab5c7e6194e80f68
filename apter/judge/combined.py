"""Judges that combine other judges: cascades and panels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mean

from apter.backends.base import Model
from apter.backends.scheduler import Task, gather
from apter.cases import Item
from apter.judge.base import BaseJudge, ItemVerdict, JudgeInput

DEFAULT_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Cascade(BaseJudge):
    """Uses each verdict of `first` that has a probability of at least `confidence`. `stronger` judges the rest."""

    first: BaseJudge
    stronger: BaseJudge
    confidence: float = DEFAULT_CONFIDENCE

    @property
    def models(self) -> list[Model]:
        return self.first.models + self.stronger.models

    def judge_items(self, judge_input: JudgeInput, items: Sequence[Item]) -> Task[list[ItemVerdict]]:
        first_verdicts = yield from self.first.judge_items(judge_input, items)
        uncertain_indices = [index for index, verdict in enumerate(first_verdicts) if self._is_uncertain(verdict)]
        stronger_verdicts_by_index: dict[int, ItemVerdict] = {}
        if uncertain_indices:
            uncertain_items = [items[index] for index in uncertain_indices]
            stronger_verdicts = yield from self.stronger.judge_items(judge_input, uncertain_items)
            stronger_verdicts_by_index = dict(zip(uncertain_indices, stronger_verdicts, strict=True))

        verdicts = []
        for index, first_verdict in enumerate(first_verdicts):
            stronger_verdict = stronger_verdicts_by_index.get(index)
            final_verdict = stronger_verdict or first_verdict
            verdicts.append(replace(final_verdict, key="", members=(first_verdict, stronger_verdict)))
        return verdicts

    def _is_uncertain(self, verdict: ItemVerdict) -> bool:
        return verdict.p is None or max(verdict.p, 1 - verdict.p) < self.confidence


@dataclass(frozen=True)
class Panel(BaseJudge):
    """Has all `members` judge every item, and returns the majority verdict."""

    members: Sequence[BaseJudge]

    @property
    def models(self) -> list[Model]:
        return [model for member in self.members for model in member.models]

    def judge_items(self, judge_input: JudgeInput, items: Sequence[Item]) -> Task[list[ItemVerdict]]:
        verdicts_by_member = yield from gather(member.judge_items(judge_input, items) for member in self.members)
        return [
            replace(compute_majority_verdict(member_verdicts), members=member_verdicts)
            for member_verdicts in zip(*verdicts_by_member, strict=True)
        ]


def compute_majority_verdict(verdicts: Sequence[ItemVerdict]) -> ItemVerdict:
    """Return the verdict on which more than half of all `verdicts` agree, with `p` the fraction of votes for met.

    The mean probability breaks a tie, if every verdict has a probability. Otherwise the result is unscored.
    """
    votes = [verdict.met for verdict in verdicts]
    met_count = votes.count(True)
    unmet_count = votes.count(False)
    vote_summary = f"{met_count} of {len(verdicts)} judges say met"
    if 2 * max(met_count, unmet_count) > len(verdicts):
        reason = f"{vote_summary}." if met_count and unmet_count else ""
        return ItemVerdict(met_count > unmet_count, met_count / (met_count + unmet_count), reason)

    unscored_verdict = next((verdict for verdict in verdicts if verdict.met is None), None)
    if unscored_verdict:
        reason = f"The panel has no majority, since a member left it unscored: {unscored_verdict.reason}"
        return ItemVerdict(None, reason=reason)

    probabilities = [verdict.p for verdict in verdicts if verdict.p is not None]
    if len(probabilities) == len(verdicts):
        mean_probability = mean(probabilities)
        if mean_probability != 0.5:
            reason = f"{vote_summary}, and their probabilities decide."
            return ItemVerdict(mean_probability > 0.5, mean_probability, reason)
    return ItemVerdict(None, reason="The panel is evenly split.")
