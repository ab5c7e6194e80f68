"""A judge whose probabilities and threshold were calibrated on reviewers' labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from apter.backends.base import Model
from apter.backends.scheduler import Task, gather
from apter.cases import Item
from apter.judge.base import BaseJudge, ItemVerdict, JudgeInput

MAX_LOG_ODDS = 6.0
DEFAULT_LOG_ODDS = 1.7
"""The log-odds assigned to a verdict that has no probability. It corresponds to an accuracy of 85%."""
EPSILON = 1e-9


def compute_log_odds(met: bool | None, p: float | None) -> float:
    """Convert the probability of met `p` to log-odds within ±`MAX_LOG_ODDS`. If `p` is None, use `met` instead."""
    if p is not None:
        log_odds = math.log((p + EPSILON) / (1 - p + EPSILON))
        return max(-MAX_LOG_ODDS, min(MAX_LOG_ODDS, log_odds))
    if met is None:
        return 0
    return DEFAULT_LOG_ODDS if met else -DEFAULT_LOG_ODDS


class Calibration(BaseModel):
    """A logistic model: logit(met) = `intercept` + `offsets[criterion]` + sum(`weights` * members' log-odds)."""

    intercept: float
    weights: list[float]
    offsets: dict[str, float] = {}
    threshold: float = 0.5

    def combine_verdicts(self, verdicts: Sequence[ItemVerdict], criterion_id: str) -> ItemVerdict:
        """Combine the members' `verdicts` on an item of the criterion `criterion_id`.

        The result is unscored if the members without a verdict have enough weight to have reversed it.
        """
        weighted_verdicts = list(zip(self.weights, verdicts, strict=True))
        weighted_sum = sum(weight * compute_log_odds(verdict.met, verdict.p) for weight, verdict in weighted_verdicts)
        logit = self.intercept + self.offsets.get(criterion_id, 0) + weighted_sum
        margin = logit - math.log(self.threshold / (1 - self.threshold))

        unscored_verdicts = [verdict for verdict in verdicts if verdict.met is None]
        if unscored_verdicts:
            unscored_weight = sum(abs(weight) for weight, verdict in weighted_verdicts if verdict.met is None)
            if len(unscored_verdicts) == len(verdicts) or abs(margin) <= MAX_LOG_ODDS * unscored_weight:
                return ItemVerdict(None, reason=unscored_verdicts[0].reason, members=tuple(verdicts))

        met = margin >= 0
        agreeing_verdict = next((verdict for verdict in verdicts if verdict.met is met), ItemVerdict(None))
        # This form of the sigmoid cannot overflow.
        probability = 0.5 + 0.5 * math.tanh(logit / 2)
        return ItemVerdict(met, probability, agreeing_verdict.reason, agreeing_verdict.quote, members=tuple(verdicts))


@dataclass(frozen=True)
class CalibratedJudge(BaseJudge):
    """Has all `members` judge every item, and combines their verdicts with `calibration`."""

    members: Sequence[BaseJudge]
    calibration: Calibration

    @property
    def models(self) -> list[Model]:
        return [model for member in self.members for model in member.models]

    def judge_items(self, judge_input: JudgeInput, items: Sequence[Item]) -> Task[list[ItemVerdict]]:
        verdicts_by_member = yield from gather(member.judge_items(judge_input, items) for member in self.members)
        return [
            self.calibration.combine_verdicts(member_verdicts, item.criterion)
            for item, *member_verdicts in zip(items, *verdicts_by_member, strict=True)
        ]
