"""The rows of the dashboard's table of failure rates in judged responses."""

from collections.abc import Mapping
from typing import NamedTuple

from annotation.selectors.agreement import CorrectedFailureRate
from apter.stats.intervals import Rate
from criteria.selectors.framework import UNASSIGNED


class FailureRateRow(NamedTuple):
    criterion: str
    name: str
    rate: Rate
    corrected: CorrectedFailureRate | None


def build_failure_rate_rows(
    rates: Mapping[str, Rate],
    corrected_rates: Mapping[str | None, CorrectedFailureRate],
    criterion_names: Mapping[str, str],
) -> list[FailureRateRow]:
    """Build a row for each criterion in `rates`, sorted by the rate's lower bound, highest first."""
    rows = []
    for criterion, rate in rates.items():
        name = criterion_names.get(criterion, criterion)
        rows.append(FailureRateRow(criterion or UNASSIGNED, name, rate, corrected_rates.get(criterion)))
    return sorted(rows, key=lambda row: -row.rate.low)
