"""The layouts of published data sets, which are detected from their fields and need no column mapping."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from apter.cases import Case
from apter.errors import InvalidInputError
from apter.formats import converters
from apter.formats.rows import Values

# Matches the repr of a "verifier:rule" tag, or of a "verifier" key with the value "rule".
_RULE_VERIFIER_PATTERN = re.compile(r"'verifier(': '|: ?)rule'", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """How to recognize one kind of file, and convert its rows to cases."""

    name: str
    """The name that is shown to the user."""
    required_keys: set[str]
    convert_row: Callable[[Values], Values]
    has_partial_rows: bool = False
    """Whether several rows can describe one query, and so must be merged."""
    matches_values: Callable[[Values], bool] = lambda row: True
    """A further condition on a row that has `required_keys`."""

    def matches_row(self, row: Values) -> bool:
        return self.required_keys <= row.keys() and self.matches_values(row)

    def build_case(self, row: Values) -> Case:
        """Convert and validate `row`. Reject an item that is marked as checked by a rule but has no supported rule."""
        case = Case.model_validate(self.convert_row(dict(row)))
        for item in case.rubric:
            if item.model_extra and not item.rule and _RULE_VERIFIER_PATTERN.search(repr(item.model_extra)):
                raise InvalidInputError(
                    f"“{item.text[:40]}” is marked for a rule that cannot be run here, and a model cannot replace it"
                )
        return case


def _has_item_descriptions(row: Values) -> bool:
    entries = row["rubric"]
    return isinstance(entries, list) and any(isinstance(entry, dict) and "description" in entry for entry in entries)


CASE_FILE_LAYOUT = Layout("a case file", {"prompt"}, lambda row: row)
PUBLISHED_LAYOUTS = [
    Layout(
        "HealthBench's meta-evaluation",
        {"prompt", "completion", "rubric", "binary_labels"},
        converters.convert_healthbench_meta_row,
        has_partial_rows=True,
    ),
    Layout(
        "HealthBench",
        {"prompt", "rubrics"},
        converters.convert_healthbench_row,
        matches_values=lambda row: "'points'" in str(row["rubrics"]),
    ),
    Layout(
        "verl",
        {"prompt", "reward_model"},
        converters.convert_verl_row,
        matches_values=lambda row: isinstance(row["reward_model"], dict) and "ground_truth" in row["reward_model"],
    ),
    Layout(
        "RubricHub",
        {"prompt", "Rubrics"},
        converters.convert_verl_row,
        matches_values=lambda row: "'points'" in str(row["Rubrics"]),
    ),
    Layout(
        "Rubrics as Rewards",
        {"question", "rubric"},
        converters.convert_rubrics_as_rewards_row,
        matches_values=_has_item_descriptions,
    ),
    Layout(
        "ProcessBench",
        {"problem", "steps", "label"},
        converters.convert_processbench_row,
        has_partial_rows=True,
    ),
    Layout(
        "GSM8K",
        {"question", "answer"},
        converters.convert_gsm8k_row,
        matches_values=lambda row: "\n#### " in str(row["answer"]),
    ),
    Layout(
        "GSM8K's model solutions",
        {"question", "ground_truth", "6b_finetuning"},
        converters.convert_gsm8k_solutions_row,
    ),
    Layout(
        "K-QA's statements",
        {"Question", "Must_have"},
        converters.convert_kqa_row,
        matches_values=lambda row: isinstance(row["Must_have"], list),
    ),
    Layout(
        "MedQA",
        {"question", "options", "answer_idx"},
        converters.convert_medqa_row,
        matches_values=lambda row: isinstance(row["options"], dict),
    ),
]


def detect_layout(rows: Collection[Values]) -> Layout | None:
    """Return the first of `PUBLISHED_LAYOUTS` that matches any of `rows`, or None."""
    for layout in PUBLISHED_LAYOUTS:
        if any(map(layout.matches_row, rows)):
            return layout
    return None
