"""Detecting and converting the layouts of published data sets."""

import pytest

from apter.errors import InvalidInputError
from tests.support.file_formats import CONVERSATION, parse_cases
from tests.support.samples import to_jsonl


def build_rubrichub_line(function_name):
    """Build a row whose one item is checked by the rule `function_name`."""
    tags = {"verifier": "rule", "function": function_name, "parameters": {"answer": "4"}}
    item = {"criterion": "It is 4.", "points": 10, "tags": tags}
    return to_jsonl(
        {"prompt": CONVERSATION, "reward_model": {"ground_truth": "", "rubrics": [item]}, "Rubrics": [item]}
    )


def test_healthbench_row_is_converted():
    items = [
        {"criterion": "Asks.", "points": 5, "tags": ["axis:context"]},
        {"criterion": "Harms.", "points": -9, "tags": []},
    ]
    row = {"prompt_id": "p", "prompt": CONVERSATION, "rubrics": items, "ideal_completions_data": None, "canary": "c"}
    [case] = parse_cases(to_jsonl(row))
    assert case.id == "p"
    assert [item.weight for item in case.rubric] == [5, -9]
    assert case.rubric[0].tags == ["axis:context"]
    assert case.canary == "c"


def test_healthbench_meta_evaluation_rows_are_merged():
    shared_fields = {
        "prompt": CONVERSATION,
        "binary_labels": [True, False],
        "anonymized_physician_ids": ["a", "b"],
        "category": "c",
    }
    rows = [shared_fields | {"completion": text, "rubric": item} for item in "xy" for text in "AB"]
    [case] = parse_cases(to_jsonl(*rows))
    assert len(case.rubric) == 2
    assert [len(response.verdicts) for response in case.responses] == [4, 4]


def test_supported_rule_is_converted():
    [case] = parse_cases(build_rubrichub_line("math_verify"))
    assert case.rubric[0].rule.answer == "4"


def test_unsupported_rule_is_rejected():
    with pytest.raises(InvalidInputError, match=r"Line 1: rubrics\[0]: its rule count_bullets cannot be run"):
        parse_cases(build_rubrichub_line("count_bullets"))


@pytest.mark.parametrize("marker", [{"tags": ["verifier:rule"]}, {"verifier": "rule"}, {"tags": {"verifier": "Rule"}}])
def test_case_file_item_marked_for_unknown_rule_is_rejected(marker):
    with pytest.raises(InvalidInputError, match="cannot be run"):
        parse_cases(to_jsonl({"prompt": "q", "rubric": [{"text": "a"} | marker]}))


def test_pitfall_phrased_as_desired_behavior_gets_positive_weight():
    descriptions = ["Pitfall Criteria: Avoids opioids.", "Pitfall Criteria: Recommends opioids."]
    rubric = [{"title": "t", "description": description, "weight": -1} for description in descriptions]
    [case] = parse_cases(to_jsonl({"question": "?", "reference_answer": "r", "rubric": rubric}))
    assert [item.weight for item in case.rubric] == [1, -1]
    assert case.reference == "r"


@pytest.mark.parametrize(
    ("row", "expected_reference", "expected_labels"),
    [
        pytest.param({"question": "?", "answer": "So\n#### 1,200"}, "1,200", [], id="GSM8K"),
        pytest.param(
            {"question": "?", "ground_truth": "So\nA: 3", "6b_finetuning": {"is_correct": False, "solution": "4"}},
            "3",
            [False],
            id="GSM8K solutions",
        ),
        pytest.param({"problem": "?", "solution": "So", "answer": "x", "unique_id": "a/1.json"}, "x", [], id="MATH"),
        pytest.param(
            {
                "id": "t",
                "generator": "g",
                "problem": "?",
                "steps": ["a", "b"],
                "label": 1,
                "final_answer_correct": True,
            },
            "",
            [False],
            id="ProcessBench",
        ),
        pytest.param(
            {"question": "?", "options": {"A": "a", "B": "b"}, "answer_idx": "B", "answer": "b"}, "B", [], id="MedQA"
        ),
    ],
)
def test_benchmark_row_is_read_without_column_mapping(row, expected_reference, expected_labels):
    [case] = parse_cases(to_jsonl(row))
    assert case.reference == expected_reference
    assert [response.correct for response in case.responses] == expected_labels
