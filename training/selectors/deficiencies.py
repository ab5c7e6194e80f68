"""A run's failure rates by criterion, ranked."""

from dataclasses import dataclass

from apter.deficiency import DeficiencyState, FailureStatistics, compute_failure_rate
from apter.stats.intervals import Interval, Rate
from criteria.selectors.framework import UNASSIGNED, get_criterion_names
from training.models import Run
from training.selectors.judge_trust import JudgeTrust

PERSISTENT_STATES = ("persistent", "relapsed")


@dataclass(frozen=True)
class Deficiency:
    """How a run performs on one criterion."""

    criterion: str
    name: str
    state: DeficiencyState
    failure_rate: Rate
    """Over the recent observations, since the last repair."""
    corrected_rate: Interval | None
    label_count: int
    is_judge_trusted: bool | None
    is_checked_by_rule: bool
    repair_steps: list[int]
    rate_before_repair: Rate | None
    """Over the observations that led to the last repair."""
    repair_helped: bool | None

    @property
    def is_persistent(self) -> bool:
        return self.state in PERSISTENT_STATES


def rank_deficiencies(run: Run, statistics: FailureStatistics, trust: JudgeTrust) -> list[Deficiency]:
    """Return a record for each criterion in `statistics`: persistent first, then by the failure rate's lower bound."""
    criterion_names = get_criterion_names(run.project)
    deficiencies = []
    for criterion, criterion_statistics in statistics.by_criterion.items():
        failure_rate = compute_failure_rate(criterion_statistics.recent_observations)
        rate_before_repair = None
        if criterion_statistics.repair_steps:
            rate_before_repair = compute_failure_rate(criterion_statistics.observations_before_repair)
        deficiency = Deficiency(
            criterion=criterion or UNASSIGNED,
            name=criterion_names.get(criterion, criterion),
            state=criterion_statistics.get_state(run.config.persistence),
            failure_rate=failure_rate,
            corrected_rate=trust.compute_corrected_rate(criterion, failure_rate),
            label_count=trust.count_labels(criterion),
            is_judge_trusted=trust.is_trusted_on(criterion),
            is_checked_by_rule=trust.is_checked_by_rule(criterion),
            repair_steps=criterion_statistics.repair_steps,
            rate_before_repair=rate_before_repair,
            repair_helped=criterion_statistics.repair_helped,
        )
        deficiencies.append(deficiency)
    return sorted(deficiencies, key=_get_rank_key)


def _get_rank_key(deficiency: Deficiency) -> tuple[bool, float, str]:
    return not deficiency.is_persistent, -deficiency.failure_rate.low, deficiency.criterion
