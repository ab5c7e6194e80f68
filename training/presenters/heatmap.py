"""The heat map of failures by criterion and step, with collapsible rows for the framework's groups."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from django.urls import reverse
from django.utils.http import urlencode
from django.utils.safestring import SafeString, mark_safe

from apter.deficiency import CriterionStatistics, FailureStatistics
from apter.taxonomy.modes import NO_ANSWER_MODE
from apter.text import compute_digest
from apter.training.config import RunConfig
from criteria.selectors.framework import UNASSIGNED
from training.models import Run

SHADE_COUNT = 5
MAX_DEFAULT_ROWS = 40
MAX_GROUP_DEPTH = 3

GroupPath = tuple[str, ...]
"""The names of the nested groups that contain a criterion, outermost first."""


class CriterionLocation(NamedTuple):
    path: GroupPath
    name: str


class RowSelection(NamedTuple):
    """The name of a heat map row, and the criteria that it covers."""

    name: str
    criteria: list[str]


@dataclass(frozen=True)
class HeatmapRow:
    """A criterion's row, or a group's if `group_key` is set."""

    name: str
    depth: int
    url: str
    cells_html: SafeString
    group_key: str = ""
    is_expanded: bool = False
    toggled_keys_after_click: Collection[str] = ()
    """The keys of the groups that differ from their default state once this row is expanded or collapsed."""


def get_criterion_locations(run: Run, statistics: FailureStatistics) -> dict[str, CriterionLocation]:
    """Return the location of each criterion in `statistics`: in the order of the run's release, then unknown ones."""
    criteria = run.release.criteria if run.release else {}
    if run.judge.taxonomy:
        modes = [*run.judge.taxonomy.content.enabled_modes, NO_ANSWER_MODE]
        criteria = {mode.id: mode.to_criterion() for mode in modes}
    locations = {
        criterion_id: CriterionLocation(criterion.path, criterion.name)
        for criterion_id, criterion in criteria.items()
        if criterion_id in statistics.by_criterion
    }
    for criterion_id in sorted(statistics.by_criterion.keys() - criteria.keys()):
        locations[criterion_id] = CriterionLocation((), criterion_id or UNASSIGNED)
    return locations


def compute_group_key(path: GroupPath) -> str:
    """Compute the short identifier of a group that URLs use."""
    return compute_digest(path, length=6)


def find_group(run: Run, statistics: FailureStatistics, group_key: str) -> RowSelection | None:
    """Return the group of the run's heat map that has `group_key`, if any."""
    criteria_by_path = _group_criteria_by_path(get_criterion_locations(run, statistics))
    for path, criteria in criteria_by_path.items():
        if path and compute_group_key(path) == group_key:
            return RowSelection(path[-1], criteria)
    return None


def build_heatmap_rows(run: Run, statistics: FailureStatistics, toggled_keys: Collection[str]) -> list[HeatmapRow]:
    """Build the visible rows, in tree order. The groups in `toggled_keys` are in the opposite of the default state."""
    return list(_HeatmapBuilder(run, statistics, toggled_keys).iter_rows(parent_path=()))


class _HeatmapBuilder:
    """Traverses the groups of a run's observed criteria."""

    def __init__(self, run: Run, statistics: FailureStatistics, toggled_keys: Collection[str]) -> None:
        self._config = run.config
        self._statistics = statistics
        self._toggled_keys = set(toggled_keys)
        self._rollouts_url = reverse("run-rollouts", args=[run.project.slug, run.number])
        self._locations = get_criterion_locations(run, statistics)
        self._criteria_by_path = _group_criteria_by_path(self._locations)
        self._expanded_depth = self._select_expanded_depth()

    def iter_rows(self, parent_path: GroupPath) -> Iterator[HeatmapRow]:
        """Yield the rows of the criteria and groups in the group `parent_path`, and of its expanded descendants."""
        criteria = self._criteria_by_path[parent_path]
        child_paths = dict.fromkeys(self._locations[criterion].path[: len(parent_path) + 1] for criterion in criteria)
        for child_path in child_paths:
            if child_path == parent_path:
                direct_criteria = [criterion for criterion in criteria if self._locations[criterion].path == child_path]
                yield from map(self._build_criterion_row, direct_criteria)
                continue
            group_row = self._build_group_row(child_path)
            yield group_row
            if group_row.is_expanded:
                yield from self.iter_rows(child_path)

    def _select_expanded_depth(self) -> int:
        """Return how many levels of groups can be expanded without exceeding `MAX_DEFAULT_ROWS`."""
        depths = range(MAX_GROUP_DEPTH + 1)
        return max((depth for depth in depths if self._count_rows(depth) <= MAX_DEFAULT_ROWS), default=0)

    def _count_rows(self, expanded_depth: int) -> int:
        group_paths = [path for path in self._criteria_by_path if len(path) <= expanded_depth + 1]
        locations = [location for location in self._locations.values() if len(location.path) <= expanded_depth]
        return len(group_paths) + len(locations)

    def _build_criterion_row(self, criterion: str) -> HeatmapRow:
        location = self._locations[criterion]
        url = f"{self._rollouts_url}?{urlencode({'criterion': criterion or UNASSIGNED})}"
        cells_html = _render_cells([self._statistics.by_criterion[criterion]], self._config, url)
        return HeatmapRow(location.name, len(location.path), url, cells_html)

    def _build_group_row(self, path: GroupPath) -> HeatmapRow:
        group_key = compute_group_key(path)
        url = f"{self._rollouts_url}?{urlencode({'group': group_key})}"
        member_statistics = [self._statistics.by_criterion[criterion] for criterion in self._criteria_by_path[path]]
        is_expanded = len(path) <= self._expanded_depth
        if group_key in self._toggled_keys:
            is_expanded = not is_expanded
        return HeatmapRow(
            name=path[-1],
            depth=len(path) - 1,
            url=url,
            cells_html=_render_cells(member_statistics, self._config, url),
            group_key=group_key,
            is_expanded=is_expanded,
            toggled_keys_after_click=sorted(self._toggled_keys ^ {group_key}),
        )


def _group_criteria_by_path(locations: dict[str, CriterionLocation]) -> defaultdict[GroupPath, list[str]]:
    """Return the criteria under each group at any depth. The empty path has all of them."""
    criteria_by_path = defaultdict[GroupPath, list[str]](list)
    for criterion, location in locations.items():
        for depth in range(len(location.path) + 1):
            criteria_by_path[location.path[:depth]].append(criterion)
    return criteria_by_path


def _render_cells(member_statistics: list[CriterionStatistics], config: RunConfig, url: str) -> SafeString:
    """Render one row's cells, which pool `member_statistics` and link to `url` with a step range.

    This builds the HTML directly, because a template loop over the cells would dominate the page's response time.
    """
    repair_columns = {config.get_column_index(step) for member in member_statistics for step in member.repair_steps}
    cells = []
    for column, first_step in enumerate(range(1, config.steps + 1, config.column_width)):
        counts = [member.heatmap_cells[column] for member in member_statistics if column in member.heatmap_cells]
        total_count = sum(total for _, total in counts)
        if not total_count:
            cells.append("<span></span>")
            continue
        failed_count = sum(failed for failed, _ in counts)
        last_step = min(config.steps, first_step + config.column_width - 1)
        step_range = f"Step {first_step}" if first_step == last_step else f"Steps {first_step} to {last_step}"
        title = f"{step_range}: {failed_count:,} of {total_count:,} fail"
        css_class = f"shade-{math.ceil(SHADE_COUNT * failed_count / total_count)}"
        if column in repair_columns:
            title += ", then a repair"
            css_class += " repaired"
        href = f"{escape(url)}&amp;first={first_step}&amp;last={last_step}"
        cells.append(f'<a class="{css_class}" href="{href}" title="{title}"></a>')
    return mark_safe("".join(cells))
