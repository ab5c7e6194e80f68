"""What every export format preserves."""

import pytest

from apter.cases import Case
from tests.support.file_formats import CONVERSATION, export_cases, parse_cases
from tests.support.samples import RUBRIC, build_case

PRESERVED_FIELDS = {
    "id": True,
    "prompt": True,
    "reference": True,
    "split": True,
    "rubric": {"__all__": {"id", "text", "weight", "criterion", "rule"}},
}


@pytest.mark.parametrize("format_name", ["csv", "xlsx", "healthbench", "verl"])
def test_round_trip_preserves_conversation_rules_and_criteria(format_name):
    rule_item = {"id": "R4", "text": "Is brief.", "rule": {"type": "length", "max_words": 9}}
    case_data = build_case(prompt=CONVERSATION, rubric=[*RUBRIC, rule_item], reference="7", split="test")
    original = Case.model_validate(case_data)
    [imported] = parse_cases(export_cases(format_name, case_data))
    assert imported.model_dump(include=PRESERVED_FIELDS) == original.model_dump(include=PRESERVED_FIELDS)
