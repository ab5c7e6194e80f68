"""Reading and writing the case file."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apter.casefile import read_cases, serialize_case
from apter.cases import MAX_ITEMS
from apter.errors import InvalidInputError
from tests.support.file_formats import parse_cases
from tests.support.samples import RUBRIC, build_case, build_case_file, build_verdicts, to_jsonl

MINIMAL_LINE = to_jsonl({"prompt": "Hi", "rubric": [{"text": "Greets."}], "responses": [{"text": "Hello"}]})


def build_line_with_rubric(*items):
    return to_jsonl(build_case(rubric=list(items)))


def test_missing_ids_are_derived_from_content():
    [case] = parse_cases(MINIMAL_LINE)
    assert case.id
    assert case.rubric[0].id
    assert case.responses[0].id
    assert parse_cases(MINIMAL_LINE) == [case]


def test_optional_fields_have_defaults():
    [case] = parse_cases(MINIMAL_LINE)
    assert case.messages == [{"role": "user", "content": "Hi"}]
    assert case.split == "train"
    assert case.rubric[0].weight == 1


@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda text: "\ufeff" + text, id="byte order mark"),
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(lambda text: "\n  \n" + text + "\n\n", id="blank lines"),
        pytest.param(lambda text: text + text, id="duplicate line"),
        pytest.param(lambda text: json.dumps(json.loads(text), indent=2), id="indented"),
        pytest.param(lambda text: f'{{"data": [{text}]}}', id="wrapped list"),
        pytest.param(
            lambda text: text.replace('"prompt"', '"Prompt"').replace('"approved"', '"Approved"'), id="letter case"
        ),
        pytest.param(lambda text: text.replace('"status"', '"reference": null, "status"'), id="null field"),
    ],
)
def test_equivalent_files_give_the_same_cases(transform):
    content = to_jsonl(build_case())
    assert parse_cases(transform(content)) == parse_cases(content)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(str.strip))
def test_round_trip_preserves_text_and_unknown_fields(text):
    [case] = parse_cases(to_jsonl(build_case(text=text, prompt=text, topic={"tags": [text]})))
    assert case.responses[0].text == text
    assert case.topic == {"tags": [text]}
    assert parse_cases(serialize_case(case)) == [case]


def test_nan_is_read_as_missing():
    [case] = parse_cases('{"prompt": "Hi", "reference": NaN, "meta": {"a": [NaN, 1e999, 2]}}')
    assert case.reference == ""
    assert case.meta == {"a": [None, None, 2]}


def test_nul_is_replaced_but_its_literal_escape_is_preserved():
    [case] = parse_cases(to_jsonl({"prompt": "a\0b \\u0000"}))
    assert case.prompt[0].content == "a␀b \\u0000"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no cases"),
        (b"\xff\xfe{\0", "not UTF-8"),
        (to_jsonl(build_case()) + '{"prompt": "cut', "Line 2: Invalid JSON"),
        ('{"prompt": ' + "[" * 10_000, "not valid JSON: recursion limit"),
        (to_jsonl({"riddle": "Hi"}), "Say which holds the query: riddle"),
        (to_jsonl({"prompt": " "}), "prompt: it is empty"),
        (to_jsonl(build_case(), build_case("flu"), build_case(text="Other")), "Line 3: it differs from line 1"),
        (to_jsonl(build_case(split="later")), "split: Input should be 'train'"),
        (build_line_with_rubric(*RUBRIC[:2]), "verdict on R3, which is not in the rubric"),
        (build_line_with_rubric(*RUBRIC, RUBRIC[0]), "two items have the ID R1"),
        (build_line_with_rubric({"text": "x", "weight": 0}), r"rubric\[0\]: a weight cannot be 0"),
        (build_line_with_rubric({"text": "x", "rule": {"type": "python"}}), r"rubric\[0\].rule"),
        (build_line_with_rubric({"text": "x", "rule": {"type": "regex", "pattern": "("}}), "not a regular expression"),
        (build_line_with_rubric({"text": "x", "rule": {"type": "final_answer"}}), "there is no reference"),
        (build_line_with_rubric(*({"text": str(number)} for number in range(MAX_ITEMS + 1))), "at most 200 items"),
        (
            to_jsonl(build_case(responses=[{"text": "x", "verdicts": build_verdicts("y")}])),
            "either a judge or a reviewer",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_file_error_names_line_and_cause(content, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_cases(content)


def test_reading_does_not_close_the_file():
    file = build_case_file(build_case())
    list(read_cases(file))
    assert not file.closed
