"""A training run's failure statistics by criterion, and the rule that makes a failure a persistent deficiency."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pydantic import BaseModel

from apter.stats.intervals import Rate, compute_difference_interval, compute_rate

MAX_RECENT_OBSERVATIONS = 40
MIN_OBSERVATIONS_SINCE_REPAIR = 4

DeficiencyState = Literal["persistent", "relapsed", "repaired", "failing", ""]


class PersistenceRule(NamedTuple):
    """When a criterion is a persistent deficiency.

    A window closes once it has `window_size` observations. It is failing if their mean failure rate is at least
    `failure_threshold`. The deficiency is persistent after `consecutive_windows` failing windows in a row.
    """

    window_size: int = 10
    failure_threshold: float = 0.5
    consecutive_windows: int = 3


class Observation(NamedTuple):
    """How many of one query's rollouts failed one criterion at one step."""

    rubric_id: int
    """The query's rubric. A run has one rubric per query, so this also identifies the query."""
    failed_count: int
    rollout_count: int


class CriterionStatistics(BaseModel):
    """The failure statistics of one criterion. Their size does not grow with the number of steps."""

    failing_window_count: int = 0
    """The number of consecutive failing windows."""
    window_failure_rates: list[float] = []
    """The failure rate of each observation in the open window."""
    recent_observations: list[Observation] = []
    """The latest observations since the last repair."""
    observations_before_repair: list[Observation] = []
    """The value of `recent_observations` at the last repair."""
    heatmap_cells: dict[int, tuple[int, int]] = {}
    """The (failed count, rollout count) for each column of the heat map."""
    repair_steps: list[int] = []

    def add_observations(self, column: int, observations: list[Observation], rule: PersistenceRule) -> None:
        """Add one step's `observations` to the open window, the recent observations and the heat map's `column`."""
        for observation in observations:
            self.window_failure_rates.append(observation.failed_count / observation.rollout_count)
        if len(self.window_failure_rates) >= rule.window_size:
            self._close_window(rule)

        retained_count = max(MAX_RECENT_OBSERVATIONS, len(observations))
        self.recent_observations = (self.recent_observations + observations)[-retained_count:]

        failed_count, rollout_count = self.heatmap_cells.get(column, (0, 0))
        failed_count += sum(observation.failed_count for observation in observations)
        rollout_count += sum(observation.rollout_count for observation in observations)
        self.heatmap_cells[column] = (failed_count, rollout_count)

    def record_repair(self, step: int) -> None:
        """Record a repair at `step`, and restart the count of failing windows."""
        self.failing_window_count = 0
        self.window_failure_rates = []
        self.observations_before_repair = self.recent_observations
        self.recent_observations = []
        self.repair_steps.append(step)

    def get_state(self, rule: PersistenceRule) -> DeficiencyState:
        """Return the criterion's state under `rule`, or "" if it is not failing and was never repaired."""
        if self.failing_window_count >= rule.consecutive_windows:
            return "relapsed" if self.repair_steps else "persistent"
        if self.repair_steps:
            return "repaired"
        return "failing" if self.failing_window_count else ""

    @property
    def repair_helped(self) -> bool | None:
        """True if the failure rate fell significantly since the last repair, else False if the last window is failing.

        None if there was no repair, or there is no evidence yet.
        """
        if not self.repair_steps:
            return None
        is_failing = self.failing_window_count > 0
        if len(self.recent_observations) < MIN_OBSERVATIONS_SINCE_REPAIR and not is_failing:
            return None
        rate_after = compute_failure_rate(self.recent_observations)
        rate_before = compute_failure_rate(self.observations_before_repair)
        if compute_difference_interval(rate_after, rate_before).high < 0:
            return True
        return False if is_failing else None

    def _close_window(self, rule: PersistenceRule) -> None:
        mean_failure_rate = sum(self.window_failure_rates) / len(self.window_failure_rates)
        if mean_failure_rate >= rule.failure_threshold:
            self.failing_window_count += 1
        else:
            self.failing_window_count = 0
        self.window_failure_rates = []


class FailureStatistics(BaseModel):
    """The failure statistics of one run, by criterion ID."""

    by_criterion: dict[str, CriterionStatistics] = {}

    def add_observations(
        self, column: int, observations: Iterable[tuple[str, Observation]], rule: PersistenceRule
    ) -> None:
        """Add one step's `observations`, as (criterion ID, observation) pairs, under the heat map's `column`."""
        observations_by_criterion = defaultdict(list)
        for criterion, observation in observations:
            observations_by_criterion[criterion].append(observation)
        for criterion, criterion_observations in observations_by_criterion.items():
            if criterion not in self.by_criterion:
                self.by_criterion[criterion] = CriterionStatistics()
            self.by_criterion[criterion].add_observations(column, criterion_observations, rule)

    def record_repair(self, step: int, criteria: Iterable[str]) -> None:
        """Record a repair at `step` for each of `criteria` that has observations."""
        for criterion in self.by_criterion.keys() & set(criteria):
            self.by_criterion[criterion].record_repair(step)

    def get_persistent_criteria(self, rule: PersistenceRule) -> list[str]:
        """Return the sorted IDs of the criteria that are persistent deficiencies under `rule`."""
        return sorted(
            criterion
            for criterion, statistics in self.by_criterion.items()
            if statistics.failing_window_count >= rule.consecutive_windows
        )


def compute_failure_rate(observations: Iterable[Observation]) -> Rate:
    """Compute the fraction of failed rollouts in `observations`, with an interval that is clustered by query."""
    failed_counts: Counter[int] = Counter()
    rollout_counts: Counter[int] = Counter()
    for rubric_id, failed_count, rollout_count in observations:
        failed_counts[rubric_id] += failed_count
        rollout_counts[rubric_id] += rollout_count
    return compute_rate((failed_counts[rubric_id], rollout_counts[rubric_id]) for rubric_id in rollout_counts)
