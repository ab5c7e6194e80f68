"""The mapping from a table's column headings to the fields of a case, and guessing it from the headings."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

CONTINUATION_MARKER = " (continued "
MAX_HEADING_LENGTH = 500
MAX_COLUMNS_PER_FIELD = 200


def _define_column(title: str, *synonyms: str) -> Any:
    """Define a field that holds one heading. `guess_columns` looks for `title`, and then for `synonyms` in order."""
    return Field("", title=title, max_length=MAX_HEADING_LENGTH, json_schema_extra={"usual": [title, *synonyms]})


class Columns(BaseModel):
    """The heading of the column for each field. A row is one query, item or response, or one item of one response."""

    model_config = ConfigDict(extra="forbid")

    id: str = _define_column(
        "Query ID", "prompt id", "question id", "problem id", "id", "unique id", "qid", "uid", "task id"
    )
    prompt: str = _define_column(
        "Query", "prompt", "question", "problem", "messages", "conversation", "instruction", "input"
    )
    input: str = _define_column("Input")
    system: str = _define_column("System prompt", "system", "system message")
    reference: str = _define_column(
        "Reference",
        "reference answer",
        "gold answer",
        "gold",
        "ground truth",
        "correct answer",
        "final answer",
        "expected answer",
        "expected output",
        "ideal answer",
        "target",
    )
    solution: str = _define_column("Solution", "reference solution", "gold solution", "worked solution")
    split: str = _define_column("Split")
    status: str = _define_column("Rubric status")
    item_id: str = _define_column("Item ID", "rubric item id")
    items: list[str] = Field(
        [], title="Items", max_length=MAX_COLUMNS_PER_FIELD, description="Each holds an item, or a list of them."
    )
    weight: str = _define_column("Weight", "points")
    weights: list[str] = Field(
        [], title="Weights", max_length=MAX_COLUMNS_PER_FIELD, description="One for each column of items."
    )
    criterion: str = _define_column("Criterion ID", "criterion")
    rule: str = _define_column("Rule")
    response_id: str = _define_column("Response ID", "answer id", "completion id")
    model: str = _define_column("Model", "model name", "generator", "llm", "llm x")
    response: str = _define_column(
        "Response", "completion", "model answer", "model response", "model output", "output", "generation"
    )
    correct: str = _define_column("Correct", "is correct")
    judge: str = _define_column("Judge", "judge name")
    judged: str = _define_column("Judge's verdict", "judge verdict", "judge label")
    p: str = _define_column("Probability")
    reason: str = _define_column("Judge's reason", "judge reason")
    reviewer: str = _define_column(
        "Reviewer", "rater", "annotator", "reviewer name", "rater id", "annotator id", "reviewer id"
    )
    labels: list[str] = Field(
        [],
        title="Reviewers' verdicts",
        max_length=MAX_COLUMNS_PER_FIELD,
        description="A column for each reviewer, one with the Reviewer column, or one for each column of items.",
    )

    @property
    def used_headings(self) -> set[str]:
        return {heading for _, value in self for heading in _get_heading_list(value) if heading}


def _normalize_heading(heading: str) -> str:
    """Remove letter case, spaces and punctuation from `heading`."""
    return re.sub(r"[\W_]", "", heading.casefold())


# All of these are normalized headings, in order of preference.
_HEADINGS_BY_FIELD = {
    field: [_normalize_heading(heading) for heading in schema["usual"]]
    for field, schema in Columns.model_json_schema()["properties"].items()
    if "usual" in schema
}
_ITEM_HEADINGS = ["item", "rubricitem", "itemtext", "rubric", "rubrics", "claim", "statement", "criteria", "criterion"]
_LABEL_HEADINGS = ["verdict", "met", "label", "humanlabel", "humanverdict", "reviewersverdict"]
_NUMBERED_ITEM_PATTERN = re.compile(r"(item|criterion|rubric|rubricitem)\d+")

# Matches original headings such as "Rater 1", "Expert B" and "Reviewer: Ada".
_REVIEWER_HEADING_PATTERN = re.compile(
    r"(label|verdict|rater|annotator|reviewer|physician|expert)([ _-]*\d+|[ _-]+[a-z]|: .+)", re.IGNORECASE
)


def guess_columns(headings: Sequence[str]) -> Columns:
    """Guess which field each of `headings` holds, from the headings that data sets commonly use."""
    # Maps normalized headings to the originals. It is built in reverse, so that the first of two equal ones is used.
    unassigned = {
        _normalize_heading(heading): heading for heading in reversed(headings) if len(heading) <= MAX_HEADING_LENGTH
    }
    item_headings = _pop_item_headings(unassigned)
    single_headings = {field: _pop_heading(unassigned, names) for field, names in _HEADINGS_BY_FIELD.items()}
    columns = Columns(items=item_headings, **single_headings)
    if len(item_headings) == 1:
        columns.labels = _find_label_headings(headings, unassigned)
    else:
        columns.weights = _find_numbered_headings(item_headings, unassigned, _HEADINGS_BY_FIELD["weight"])
        columns.labels = _find_numbered_headings(item_headings, unassigned, _LABEL_HEADINGS)
    _assign_ambiguous_headings(columns, unassigned)
    _clear_unusable_fields(columns)
    return columns


def map_equivalent_headings(headings: Sequence[str], target_headings: Sequence[str]) -> dict[str, str]:
    """Map each of `headings` to the one of `target_headings` for the same field, unless `headings` has that too.

    Label columns are not mapped, because their headings name different reviewers.
    """
    target_columns = guess_columns(target_headings)
    new_headings = {}
    for field, value in guess_columns(headings):
        if field == "labels":
            continue
        target_value = getattr(target_columns, field)
        for heading, target in zip(_get_heading_list(value), _get_heading_list(target_value), strict=False):
            if heading and target and target not in headings:
                new_headings[heading] = target
    return new_headings


def _get_heading_list(value: str | list[str]) -> list[str]:
    return value if isinstance(value, list) else [value]


def _pop_heading(unassigned: dict[str, str], names: Sequence[str]) -> str:
    """Remove the first of the normalized `names` that is in `unassigned`, and return its heading, or ""."""
    for name in names:
        if name in unassigned:
            return unassigned.pop(name)
    return ""


def _pop_item_headings(unassigned: dict[str, str]) -> list[str]:
    """Remove and return the numbered item headings ("Item 1", "Item 2"), or else the single item heading."""
    numbered_names = [name for name in reversed(unassigned) if _NUMBERED_ITEM_PATTERN.fullmatch(name)]
    if numbered_names:
        return [unassigned.pop(name) for name in numbered_names][:MAX_COLUMNS_PER_FIELD]
    heading = _pop_heading(unassigned, _ITEM_HEADINGS)
    return [heading] if heading else []


def _find_label_headings(headings: Sequence[str], unassigned: dict[str, str]) -> list[str]:
    """Return the unassigned `headings` that name a reviewer ("Rater 1"), or else the single label heading."""
    reviewer_headings = [
        heading
        for heading in headings
        if _normalize_heading(heading) in unassigned and _REVIEWER_HEADING_PATTERN.fullmatch(heading)
    ]
    if reviewer_headings:
        return reviewer_headings[:MAX_COLUMNS_PER_FIELD]
    heading = _pop_heading(unassigned, _LABEL_HEADINGS)
    return [heading] if heading else []


def _find_numbered_headings(item_headings: list[str], unassigned: dict[str, str], prefixes: list[str]) -> list[str]:
    """Return a heading with the number of each of `item_headings` ("Weight 1" for "Item 1"), or [] if any is missing.

    All the headings start with the same one of `prefixes`.
    """
    numbers = [re.sub(r"\D", "", heading) for heading in item_headings]
    for prefix in prefixes:
        names = [prefix + number for number in numbers]
        if all(name in unassigned for name in names):
            return [unassigned[name] for name in names]
    return []


def _assign_ambiguous_headings(columns: Columns, unassigned: dict[str, str]) -> None:
    """Assign "Answer" and "Score", whose meaning depends on the other `columns`.

    "Answer" is the response if there is a reference, a verdict or a model, and otherwise it is the reference.
    "Score" is the weight if there are items but no responses.
    """
    implies_response = columns.reference or columns.labels or columns.judged or columns.model or columns.correct
    if implies_response and not columns.response:
        columns.response = _pop_heading(unassigned, ["answer"])
    if not columns.reference:
        columns.reference = _pop_heading(unassigned, ["answer"])
    if columns.items and not columns.response and not columns.weight:
        columns.weight = _pop_heading(unassigned, ["score"])


def _clear_unusable_fields(columns: Columns) -> None:
    """Clear the fields of `columns` that describe an item, a response or a verdict that has no column."""
    if not columns.items:
        columns.item_id = columns.weight = columns.criterion = columns.rule = ""
    if not columns.response:
        columns.response_id = columns.model = columns.correct = ""
    if not columns.items or not columns.response:
        columns.labels = []
    if len(columns.items) != 1 or not columns.response:
        columns.judged = ""
    if not columns.judged:
        columns.judge = columns.p = columns.reason = ""
    if not columns.labels or len(columns.labels) != len(columns.items):
        columns.reviewer = ""
