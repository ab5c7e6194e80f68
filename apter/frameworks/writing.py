"""Serializing a framework as a file that `read_framework` reads back unchanged."""

import io
import json
from collections.abc import Callable, Sequence

from apter.frameworks.criterion import FIELD_LABELS, GROUP_FIELDS, Criterion
from apter.frameworks.tables import NO_GROUP
from apter.spreadsheets import write_csv, write_xlsx

COLUMN_WIDTHS = (16, 22, 28, 12, 40, 70, 8, 50, 50)


def serialize_json(criteria: Sequence[Criterion]) -> bytes:
    entries = [criterion.model_dump() for criterion in criteria]
    return json.dumps(entries, indent=2, ensure_ascii=False).encode()


def serialize_csv(criteria: Sequence[Criterion]) -> bytes:
    output = io.BytesIO()
    write_csv(_build_table(criteria), output)
    return output.getvalue()


def serialize_xlsx(criteria: Sequence[Criterion]) -> bytes:
    output = io.BytesIO()
    write_xlsx(_build_table(criteria), output, "Framework", COLUMN_WIDTHS)
    return output.getvalue()


FRAMEWORK_SERIALIZERS: dict[str, Callable[[Sequence[Criterion]], bytes]] = {
    "xlsx": serialize_xlsx,
    "csv": serialize_csv,
    "json": serialize_json,
}


def _build_table(criteria: Sequence[Criterion]) -> list[list[str | float]]:
    """Build the header and one row for each of `criteria`, with `NO_GROUP` where a blank would inherit a group."""
    table: list[list[str | float]] = [list(FIELD_LABELS.values())]
    previous_criterion = None
    for criterion in criteria:
        cells = {field: getattr(criterion, field) for field in FIELD_LABELS}
        for field in GROUP_FIELDS:
            if not cells[field] and previous_criterion and getattr(previous_criterion, field):
                cells[field] = NO_GROUP
        table.append(list(cells.values()))
        previous_criterion = criterion
    return table
