"""The rows of the table that compares runs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from apter.training.config import CHOICE_LABELS, RunConfig
from training.models import Run
from training.selectors.deficiencies import Deficiency


class SettingRow(NamedTuple):
    label: str
    values: list[object]
    """One value for each run."""


class CriterionCell(NamedTuple):
    run: Run
    deficiency: Deficiency | None


class CriterionRow(NamedTuple):
    name: str
    cells: list[CriterionCell]


def build_setting_rows(runs: Sequence[Run], field_names: Iterable[str]) -> list[SettingRow]:
    """Build a row for the policy, the judge, and each config field in `field_names`, if it differs among `runs`."""
    rows = [SettingRow("Model", [run.policy for run in runs]), SettingRow("Judge", [run.judge.name for run in runs])]
    for field_name in field_names:
        label = RunConfig.model_fields[field_name].title or field_name
        values = [getattr(run.config, field_name) for run in runs]
        rows.append(SettingRow(label, [CHOICE_LABELS.get(value, value) for value in values]))
    return [row for row in rows if len(set(row.values)) > 1]


def build_criterion_rows(deficiencies_by_run: dict[Run, list[Deficiency]]) -> list[CriterionRow]:
    """Build a row for each criterion that any run has observed, with a cell for every run."""
    names_by_criterion = {}
    deficiencies_by_key = {}
    for run, deficiencies in deficiencies_by_run.items():
        for deficiency in deficiencies:
            names_by_criterion[deficiency.criterion] = deficiency.name
            deficiencies_by_key[run.id, deficiency.criterion] = deficiency
    rows = []
    for criterion, name in names_by_criterion.items():
        cells = [CriterionCell(run, deficiencies_by_key.get((run.id, criterion))) for run in deficiencies_by_run]
        rows.append(CriterionRow(name, cells))
    return rows
