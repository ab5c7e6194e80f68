"""Converting a row of any table to a partial case, given the mapping of its columns."""

from collections.abc import Collection
from typing import Any

from apter.cases import Case, Item, Record, Response
from apter.errors import InvalidInputError
from apter.formats.cells import decode_json_cell, is_blank, is_formula_error, parse_number_cell, parse_verdict_cell
from apter.formats.columns import Columns
from apter.formats.rows import Values
from apter.review.consensus import ADJUDICATION_STREAM, PRIORITIZED_STREAM
from apter.text import normalize_text

DERIVED_HEADINGS = {"Verdict that counts", "Score"}
"""The columns of APTER's table export that are computed from the others, and so are ignored on import."""
REVIEWER_HEADING_PREFIX = "Reviewer: "
NON_BLIND_HEADING_SUFFIXES = {PRIORITIZED_STREAM: " (saw the judge)", ADJUDICATION_STREAM: " (adjudication)"}
"""The text after the reviewer's name in the heading of a label column, for each non-blind stream."""

_IDENTIFIER_FIELDS = ("id", "criterion", "model")
_ITEM_KEY_SYNONYMS = {"text": ("criterion", "description"), "weight": ("points",)}


class RowMapper:
    """Converts the rows of one table in order. A row with no query inherits the one above, as under merged cells."""

    def __init__(self, columns: Columns) -> None:
        _validate_columns(columns)
        self._columns = columns
        self._used_headings = columns.used_headings
        self._has_label_per_item = _has_label_per_item(columns)
        self._previous_row: Values = {}
        self._query_key_headings = [columns.id, columns.prompt, columns.input, columns.system]
        self._query_headings = [
            *self._query_key_headings,
            columns.reference,
            columns.solution,
            columns.split,
            columns.status,
        ]
        self._response_headings = [columns.response, columns.response_id, columns.model, columns.correct]

    def get_unmapped_headings(self, headings: Collection[str]) -> list[str]:
        """Return the `headings` that no field uses. Their cells are stored as unknown fields."""
        is_apter_export = "Query ID" in headings and "Verdict that counts" in headings
        ignored_headings = DERIVED_HEADINGS if is_apter_export else set()
        return [
            heading for heading in headings if heading not in self._used_headings and heading not in ignored_headings
        ]

    def clear_previous_row(self) -> None:
        """Stop the next row from inheriting values. Call it after a row that could not be parsed."""
        self._previous_row = {}

    def convert_row(self, values: Values) -> Values:
        """Convert one row's `values` to the data of a case with at most one response."""
        columns = self._columns
        row = {heading: value for heading, value in values.items() if not is_blank(value)}
        self._fill_down_values(row)
        case = self._build_query(row)
        items_by_heading = {heading: self._build_items(row, heading) for heading in columns.items if heading in row}
        items = [item for cell_items in items_by_heading.values() for item in cell_items]
        case["rubric"] = items
        verdicts = self._build_verdicts(row, items_by_heading)

        # Unmapped cells are stored on the most specific record that the row describes.
        unmapped_cells = {heading: row[heading] for heading in self.get_unmapped_headings(values) if heading in row}
        if verdicts or self._has_response(row):
            response = self._build_response(row, verdicts)
            if len(items) == 1 and unmapped_cells:
                # A response has one row for each item, so its cells are stored by item ID.
                unmapped_cells = {"columns": {_get_item_id(items[0]): unmapped_cells}}
            case["responses"] = [response | rename_colliding_fields(unmapped_cells, Response)]
        elif self._is_single_item_row(row, items):
            items[0] |= rename_colliding_fields(unmapped_cells, Item)
        else:
            case |= rename_colliding_fields(unmapped_cells, Case)
        return case

    def _has_response(self, row: Values) -> bool:
        return self._columns.response in row or self._columns.response_id in row

    def _is_single_item_row(self, row: Values, items: list[Values]) -> bool:
        """Return whether the table has one item column, and its cell in `row` is one item rather than a list."""
        if len(items) != 1 or len(self._columns.items) != 1:
            return False
        item_cell = decode_json_cell(row[self._columns.items[0]], list)
        return not isinstance(item_cell, list)

    def _fill_down_values(self, row: Values) -> None:
        """Copy the query and the response that `row` omits from the previous row, unless `row` names different ones."""
        columns = self._columns
        has_items = any(heading in row for heading in columns.items)
        has_content = has_items or columns.response in row
        if has_content and columns.prompt not in row and self._is_absent_or_unchanged(row, columns.id):
            self._inherit_cells(row, self._query_headings)

        if has_items and not self._has_response(row):
            is_same_query = all(row.get(key) == self._previous_row.get(key) for key in self._query_key_headings)
            if is_same_query and self._is_absent_or_unchanged(row, columns.model):
                self._inherit_cells(row, self._response_headings)
        self._previous_row = row

    def _is_absent_or_unchanged(self, row: Values, heading: str) -> bool:
        return heading not in row or row[heading] == self._previous_row.get(heading)

    def _inherit_cells(self, row: Values, headings: list[str]) -> None:
        for heading in headings:
            if heading in self._previous_row:
                row.setdefault(heading, self._previous_row[heading])

    def _build_query(self, row: Values) -> Values:
        columns = self._columns
        if columns.prompt not in row:
            raise InvalidInputError(f"{columns.prompt}: it is empty")
        if is_formula_error(row.get(columns.reference)):
            raise InvalidInputError(f"{columns.reference}: {row[columns.reference]} is a formula error")
        query = _extract_fields(
            row,
            id=columns.id,
            reference=columns.reference,
            solution=columns.solution,
            split=columns.split,
            status=columns.status,
        )
        query["prompt"] = self._build_prompt(row)
        _assign_normalized_id(query, Case, "prompt")
        return query

    def _build_prompt(self, row: Values) -> Any:
        """Return the prompt of `row` as text or a list of messages, with its input and system prompt added."""
        columns = self._columns
        prompt = decode_json_cell(row[columns.prompt], list)
        if columns.input in row:
            if isinstance(prompt, list):
                raise InvalidInputError(f"{columns.input}: it cannot be added to a conversation")
            prompt = f"{prompt}\n\n{row[columns.input]}"
        if columns.system not in row:
            return prompt
        messages = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}]
        return [{"role": "system", "content": row[columns.system]}, *messages]

    def _build_items(self, row: Values, heading: str) -> list[Values]:
        """Build the items in the cell under `heading`, which holds one item's text or a list of texts or objects."""
        columns = self._columns
        weight_heading = columns.weights[columns.items.index(heading)] if columns.weights else columns.weight
        defaults = _extract_fields(row, criterion=columns.criterion, id=columns.item_id)
        defaults["weight"] = parse_number_cell(row, weight_heading)
        defaults["rule"] = decode_json_cell(row.get(columns.rule), dict)

        cell = decode_json_cell(row[heading], list)
        entries = cell if isinstance(cell, list) else [cell]
        items = []
        for entry in entries:
            fields = _normalize_item_keys(entry) if isinstance(entry, dict) else {"text": entry}
            item = defaults | fields
            _assign_normalized_id(item, Item, "text")
            items.append(item)
        return items

    def _build_response(self, row: Values, verdicts: list[Values]) -> Values:
        columns = self._columns
        response = _extract_fields(row, id=columns.response_id, model=columns.model)
        response["text"] = row.get(columns.response, "")
        _assign_normalized_id(response, Response, "text")
        response["correct"] = parse_verdict_cell(row, columns.correct)
        response["verdicts"] = verdicts
        return response

    def _build_verdicts(self, row: Values, items_by_heading: dict[str, list[Values]]) -> list[Values]:
        """Build a verdict from each label cell of `row`, and from its judge's verdict cell."""
        columns = self._columns
        verdicts = []
        for column_index, heading in enumerate([*columns.labels, columns.judged]):
            if heading not in row:
                continue
            item_heading = columns.items[column_index if self._has_label_per_item else 0]
            items = items_by_heading.get(item_heading, [])
            if len(items) != 1:
                raise InvalidInputError(
                    f"{item_heading}: a verdict needs one item in its row, and this row has {len(items)}"
                )
            verdict: Values = {"item": _get_item_id(items[0]), "met": parse_verdict_cell(row, heading)}
            if heading == columns.judged:
                verdict["p"] = parse_number_cell(row, columns.p)
                verdict["reason"] = row.get(columns.reason)
                verdict["judge"] = row.get(columns.judge, "judge")
            else:
                verdict |= self._get_reviewer_fields(row, heading)
            verdicts.append(verdict)
        return verdicts

    def _get_reviewer_fields(self, row: Values, heading: str) -> Values:
        """Return the `reviewer` and `stream` of the label under `heading`. A reviewer column overrides the heading."""
        reviewer = heading.removeprefix(REVIEWER_HEADING_PREFIX)
        label_stream = None
        for stream, suffix in NON_BLIND_HEADING_SUFFIXES.items():
            if heading.endswith(suffix):
                label_stream = stream
                reviewer = reviewer.removesuffix(suffix)
        if self._has_label_per_item:
            reviewer = "Reviewer"
        return {"reviewer": str(row.get(self._columns.reviewer, reviewer)).strip(), "stream": label_stream}


def rename_colliding_fields(unknown_fields: Values, record_type: type[Record]) -> Values:
    """Prefix "source_" to each key of `unknown_fields` that would otherwise be read as a field of `record_type`."""
    return {
        f"source_{key}" if key.strip().lower() in record_type.model_fields else key: value
        for key, value in unknown_fields.items()
    }


def _has_label_per_item(columns: Columns) -> bool:
    """Return whether each of several item columns has its own label column, as in "Item 1" and "Verdict 1"."""
    return len(columns.items) > 1 and len(columns.labels) == len(columns.items) and not columns.judged


def _validate_columns(columns: Columns) -> None:
    if not columns.prompt:
        raise InvalidInputError("No column is mapped to the query. Choose one.")
    has_verdicts = columns.labels or columns.judged
    has_item_per_verdict = len(columns.items) == 1 or _has_label_per_item(columns)
    if has_verdicts and not (columns.response and has_item_per_verdict):
        raise InvalidInputError(
            "Verdict columns need a response column, and either one item column or one for each verdict column."
        )
    if columns.weights and len(columns.weights) != len(columns.items):
        raise InvalidInputError(
            f"Choose as many columns of weights ({len(columns.weights)}) as of items ({len(columns.items)})."
        )


def _extract_fields(row: Values, **heading_by_field: str) -> Values:
    """Return each field whose heading has a cell in `row`. Identifiers are stripped of outer whitespace."""
    fields = {}
    for field, heading in heading_by_field.items():
        if heading in row:
            value = row[heading]
            fields[field] = value.strip() if field in _IDENTIFIER_FIELDS and isinstance(value, str) else value
    return fields


def _get_item_id(item: Values) -> str:
    return Item.model_validate(item).id


def _assign_normalized_id(record: Values, record_type: type[Case | Item | Response], text_field: str) -> None:
    """Derive a missing ID of `record` from its normalized `text_field`, so that a stray space makes no duplicate."""
    text = record.get(text_field)
    if record.get("id") or not isinstance(text, str):
        return
    normalized_text = normalize_text(text)
    if normalized_text != text:
        record["id"] = record_type.model_validate({text_field: normalized_text, "model": record.get("model")}).id


def _normalize_item_keys(entry: Values) -> Values:
    """Return a copy of `entry` in which other data sets' keys for the text and the weight have `Item`'s names."""
    item = dict(entry)
    for field, synonyms in _ITEM_KEY_SYNONYMS.items():
        for synonym in synonyms:
            if field not in item and synonym in item:
                item[field] = item.pop(synonym)
    return item
