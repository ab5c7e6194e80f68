"""Coordinates for the SVG line charts in `training/partials/chart.html`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from training.models import Run
from training.selectors.judge_trust import PhaseGap
from training.selectors.runs import compute_step_means, get_repair_steps

# The plot area, in the units of the template's viewBox.
PLOT_LEFT = 40
PLOT_RIGHT = 392
PLOT_TOP = 8
PLOT_BOTTOM = 132
MAX_POINTS = 100


class DataPoint(NamedTuple):
    step: int
    value: float


class Tick(NamedTuple):
    position: float
    label: str


@dataclass(frozen=True)
class Chart:
    """A line for each named series, with steps on the x axis."""

    title: str
    series: Mapping[str, Sequence[DataPoint]]
    step_count: int
    y_min: float
    y_max: float
    repair_steps: Sequence[int] = ()

    @property
    def polylines(self) -> list[list[tuple[float, float]]]:
        """The x and y coordinates of each series' points."""
        return [
            [(self._scale_x(point.step), self._scale_y(point.value)) for point in points]
            for points in self.series.values()
        ]

    @property
    def y_ticks(self) -> list[Tick]:
        values = [self.y_min, (self.y_min + self.y_max) / 2, self.y_max]
        return [Tick(self._scale_y(value), f"{round(value, 2):g}".replace("-", "−")) for value in values]

    @property
    def x_ticks(self) -> list[Tick]:
        steps = sorted({1, (self.step_count + 1) // 2, self.step_count})
        return [Tick(self._scale_x(step), str(step)) for step in steps]

    @property
    def repair_positions(self) -> list[int]:
        """The x coordinates of the repairs, rounded so that close ones share a line."""
        return sorted({round(self._scale_x(step)) for step in self.repair_steps})

    def _scale_x(self, step: int) -> float:
        return round(PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (step - 1) / max(1, self.step_count - 1), 1)

    def _scale_y(self, value: float) -> float:
        return round(PLOT_BOTTOM - (PLOT_BOTTOM - PLOT_TOP) * (value - self.y_min) / (self.y_max - self.y_min), 1)


def build_progress_charts(runs: Sequence[Run]) -> list[Chart]:
    """Build the reward and length charts of `runs`. Beyond `MAX_POINTS` steps, a point is the mean of several."""
    step_count = max(run.config.steps for run in runs)
    steps_per_point = math.ceil(step_count / MAX_POINTS)
    reward_series = {}
    length_series = {}
    for run in runs:
        name = f"Run {run.number}"
        means = compute_step_means(run, steps_per_point)
        reward_series[name] = [DataPoint(mean.last_step, mean.reward) for mean in means if mean.reward is not None]
        length_series[name] = [DataPoint(mean.last_step, mean.tokens) for mean in means]

    rewards = [point.value for points in reward_series.values() for point in points]
    lengths = [math.ceil(point.value) for points in length_series.values() for point in points]
    length_limits = [run.config.max_completion_length for run in runs]
    repair_steps = get_repair_steps(runs[0]) if len(runs) == 1 else []
    return [
        Chart("Mean reward", reward_series, step_count, min([0, *rewards]), 1, repair_steps),
        Chart("Mean length, in tokens", length_series, step_count, 0, max(lengths + length_limits), repair_steps),
    ]


def build_gap_chart(run: Run, phase_gaps: Sequence[PhaseGap]) -> Chart:
    """Build the chart of `phase_gaps`, with each point at the middle of its phase."""
    points = [DataPoint((phase.first_step + phase.last_step) // 2, phase.gap.value) for phase in phase_gaps]
    return Chart("How much more the judge passes than reviewers do", {"Gap": points}, run.config.steps, -1, 1)
