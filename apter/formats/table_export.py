"""Exporting cases as a CSV or .xlsx table, with one row for each item of each response."""

import json
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from apter.formats.cells import UNSCORED_WORD
from apter.formats.columns import CONTINUATION_MARKER
from apter.formats.mapping import NON_BLIND_HEADING_SUFFIXES, REVIEWER_HEADING_PREFIX
from apter.formats.rows import Values
from apter.review.consensus import ReviewerLabel, compute_consensus
from apter.scoring import score
from apter.spreadsheets import write_csv, write_xlsx

MAX_EXPORTED_CELL_LENGTH = 16_000
"""Half of Excel's limit, which is in UTF-16 code units, of which a character can take two."""
WORD_BY_VERDICT = {True: "met", False: "unmet", None: UNSCORED_WORD}
WIDE_HEADING_PREFIXES = ("Query", "Reference", "Item", "Response", "Judge's reason")
WIDE_COLUMN_WIDTH = 60
NARROW_COLUMN_WIDTH = 14
HEADING_ORDER = (
    "Query ID",
    "Query",
    "Reference",
    "Solution",
    "Split",
    "Rubric status",
    "Item ID",
    "Item",
    "Weight",
    "Criterion ID",
    "Rule",
    "Response ID",
    "Model",
    "Response",
    "Correct",
    "Judge",
    "Judge's verdict",
    "Probability",
    "Judge's reason",
    "Verdict that counts",
    "Score",
)
"""The reviewers' columns follow these, in alphabetical order."""


class _ResponseVerdicts(NamedTuple):
    """One response's verdicts, by item ID."""

    cells_by_item: dict[str, Values]
    effective_by_item: dict[str, bool | None]
    """The reviewers' consensus if there is one, and otherwise the verdict of the last judge."""


def write_cases_csv(cases: Iterable[Values], file: IO[bytes]) -> None:
    write_csv(_build_table(cases), file)


def write_cases_xlsx(cases: Iterable[Values], file: IO[bytes]) -> None:
    rows = _build_table(cases)
    header = next(rows)
    widths = [_get_column_width(heading) for heading in header]
    write_xlsx(chain([header], rows), file, "Cases", widths)


def _get_column_width(heading: str) -> int:
    is_wide = heading.startswith(WIDE_HEADING_PREFIXES) and " ID" not in heading
    return WIDE_COLUMN_WIDTH if is_wide else NARROW_COLUMN_WIDTH


def _build_table(cases: Iterable[Values]) -> Iterator[list[Any]]:
    """Yield the header and the rows for `cases`. Empty columns are omitted, and long text continues in further ones.

    The header depends on all the rows, so they are buffered in a temporary file until it is known.
    """
    max_length_by_heading = {"Query ID": 1, "Query": 1}
    case_count = 0
    with TemporaryFile() as buffer_file:
        for case in cases:
            rows = list(_build_rows(case))
            pickle.dump(rows, buffer_file)
            case_count += 1
            _update_max_lengths(max_length_by_heading, rows)

        headings = [heading for heading in HEADING_ORDER if heading in max_length_by_heading]
        headings += sorted(max_length_by_heading.keys() - set(HEADING_ORDER))
        # Each column is a heading, with the offset of the part of its text that the column holds.
        columns = [
            (heading, offset)
            for heading in headings
            for offset in range(0, max_length_by_heading[heading], MAX_EXPORTED_CELL_LENGTH)
        ]
        yield [_format_heading(heading, offset) for heading, offset in columns]

        buffer_file.seek(0)
        for _ in range(case_count):
            for row in pickle.load(buffer_file):
                yield _split_cells(row, columns)


def _update_max_lengths(max_length_by_heading: dict[str, int], rows: list[Values]) -> None:
    """Raise each entry of `max_length_by_heading` to the longest non-empty cell in `rows`. A number has length 1."""
    for row in rows:
        for heading, value in row.items():
            if value is None:
                continue
            length = len(value) if isinstance(value, str) else 1
            if length > max_length_by_heading.get(heading, 0):
                max_length_by_heading[heading] = length


def _format_heading(heading: str, offset: int) -> str:
    if not offset:
        return heading
    return f"{heading}{CONTINUATION_MARKER}{offset // MAX_EXPORTED_CELL_LENGTH})"


def _split_cells(row: Values, columns: list[tuple[str, int]]) -> list[Any]:
    """Return the cell of `row` for each (heading, text offset) in `columns`."""
    cells = []
    for heading, offset in columns:
        value = row.get(heading, "")
        cells.append(value[offset : offset + MAX_EXPORTED_CELL_LENGTH] if isinstance(value, str) else value)
    return cells


def _build_rows(case: Values) -> Iterator[Values]:
    """Yield the cells by heading for each item of each response. A case with no items or responses still has rows."""
    items = case.get("rubric", [])
    query_cells = _build_query_cells(case)
    item_cell_pairs = [(item["id"], _build_item_cells(item)) for item in items] or [("", {})]
    for response in case.get("responses") or [{}]:
        verdicts = _collect_verdicts(response)
        response_cells = {
            "Response ID": response.get("id"),
            "Model": response.get("model"),
            "Response": response.get("text"),
            "Correct": {True: "yes", False: "no"}.get(response.get("correct", "")),
            "Score": score((item.get("weight", 1), verdicts.effective_by_item.get(item["id"])) for item in items),
        }
        for item_id, item_cells in item_cell_pairs:
            yield query_cells | item_cells | response_cells | verdicts.cells_by_item.get(item_id, {})


def _build_query_cells(case: Values) -> Values:
    solution = case.get("solution")
    return {
        "Query ID": case["id"],
        "Query": _format_prompt(case["prompt"]),
        "Reference": case.get("reference"),
        "Solution": solution if isinstance(solution, str) else None,
        "Split": case.get("split", "train"),
        "Rubric status": case.get("status", "draft") if case.get("rubric") else None,
    }


def _format_prompt(messages: list[Values]) -> str:
    """Format `messages` as JSON, unless they are one user message whose text an import cannot mistake for JSON."""
    is_single_user_message = len(messages) == 1 and messages[0]["role"] == "user"
    if is_single_user_message and not messages[0]["content"].lstrip().startswith("["):
        return messages[0]["content"]
    return json.dumps(messages, ensure_ascii=False)


def _build_item_cells(item: Values) -> Values:
    return {
        "Item ID": item["id"],
        "Item": item.get("text"),
        "Weight": item.get("weight", 1),
        "Criterion ID": item.get("criterion"),
        "Rule": json.dumps(item["rule"]) if item.get("rule") else None,
    }


def _collect_verdicts(response: Values) -> _ResponseVerdicts:
    """Build each item's cells for the last judge's verdict, the reviewers' labels and the effective verdict."""
    cells_by_item: dict[str, Values] = defaultdict(dict)
    effective_by_item: dict[str, bool | None] = {}
    labels_by_item = defaultdict(list)
    for verdict in response.get("verdicts", []):
        item_id = verdict["item"]
        met = verdict.get("met")
        cells = cells_by_item[item_id]
        if verdict.get("judge"):
            cells["Judge"] = verdict["judge"]
            cells["Judge's verdict"] = WORD_BY_VERDICT[met]
            cells["Probability"] = verdict.get("p")
            cells["Judge's reason"] = verdict.get("reason")
            effective_by_item[item_id] = met
        elif met is not None:
            label = ReviewerLabel(verdict["reviewer"], verdict.get("stream", ""), met)
            heading = REVIEWER_HEADING_PREFIX + label.reviewer + NON_BLIND_HEADING_SUFFIXES.get(label.stream, "")
            cells[heading] = WORD_BY_VERDICT[met]
            labels_by_item[item_id].append(label)

    for item_id, labels in labels_by_item.items():
        reviewers_met = compute_consensus(labels).met
        if reviewers_met is not None:
            effective_by_item[item_id] = reviewers_met
    for item_id, cells in cells_by_item.items():
        cells["Verdict that counts"] = WORD_BY_VERDICT[effective_by_item.get(item_id)]
    return _ResponseVerdicts(cells_by_item, effective_by_item)
