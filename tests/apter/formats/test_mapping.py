"""Mapping a table's columns to the fields of a case."""

import pytest

from apter.formats.columns import Columns
from tests.support.file_formats import build_xlsx, parse_cases
from tests.support.samples import to_jsonl

RIDDLE_TABLE = "riddle,key,split\nWhy?,Because,hard\n"
RIDDLE_COLUMNS = Columns(prompt="riddle", reference="key")


def test_explicit_columns_are_used():
    [case] = parse_cases(RIDDLE_TABLE, columns=RIDDLE_COLUMNS)
    assert case.question == "Why?"
    assert case.reference == "Because"


def test_unmapped_column_with_a_field_name_is_prefixed():
    [case] = parse_cases(RIDDLE_TABLE, columns=RIDDLE_COLUMNS)
    assert case.split == "train"
    assert case.source_split == "hard"


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("Question,Criterion 1,Weight 1,Criterion 2,Weight 2\nq,a,1,b,-5", id="numbered columns"),
        pytest.param("Question,Criterion,Score\nq,a,100%\nq,b,-5", id="score column"),
        pytest.param(
            build_xlsx(
                First=[["Question", "Item", "Weight"], ["q", "a", 1]],
                Second=[["Query", "Rubric", "Points"], ["q", "b", -5]],
            ),
            id="sheets with different headings",
        ),
        pytest.param(
            to_jsonl(*[{"question": "q", "item": "a"}] * 101, {"question": "q", "item": "b", "weight": -5}),
            id="column after the sampled rows",
        ),
    ],
)
def test_penalty_weight_is_read(content):
    [case] = parse_cases(content)
    assert [(item.text, item.weight) for item in case.rubric] == [("a", 1), ("b", -5)]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("Query,Response,Item,Verdict\nq,r,a,yes\nq,,b,no", id="response filled down"),
        pytest.param("Query,Response,Item 1,Item 2,Verdict 1,Verdict 2\nq,r,a,b,yes,no", id="numbered columns"),
    ],
)
def test_verdicts_are_attached_to_their_response(content):
    [case] = parse_cases(content)
    [response] = case.responses
    assert response.text == "r"
    assert [verdict.met for verdict in response.verdicts] == [True, False]


def test_response_is_not_filled_down_from_another_model():
    [case] = parse_cases("Query,Model,Response,Item\nq,m,r,a\n,n,,a")
    assert len(case.responses) == 1


def test_input_and_system_columns_are_added_to_the_prompt():
    [case] = parse_cases(to_jsonl({"instruction": "Add.", "input": "1 2", "system": "Be brief.", "output": "3"}))
    assert [message.content for message in case.prompt] == ["Be brief.", "Add.\n\n1 2"]
