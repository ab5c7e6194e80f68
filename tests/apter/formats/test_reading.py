"""Reading a table as cases: containers, headers, merging and row errors."""

import gzip
import io
import json

import pytest

from apter.formats.reading import CaseReader
from tests.support.file_formats import build_csv, build_xlsx, parse_cases

TABLE = [
    ["Question", "Claim", "Points", "Answer", "Rater 1", "Rater 2", "Topic"],
    ["Why?", "Says because.", "2", "Because.", "Yes", "no", "causes"],
    ["How?", "Says thus.", "-1.5", "So.", "0", "", "means"],
    ["Why?", "Is brief.", "", "Because.", "met", "Entailment", "style"],
]
EQUIVALENT_FILES = {
    "decimal commas": build_csv([[cell.replace("1.5", "1,5") for cell in row] for row in TABLE], delimiter=";"),
    "title, blank and duplicate rows": "\ufeff"
    + build_csv([["Our labels"], [], *TABLE[:2], [""] * 7, *TABLE[2:], TABLE[1]], delimiter="\t"),
    "merged cells": build_csv([TABLE[0], TABLE[1], ["", "Is brief.", "", "", *TABLE[3][4:]], TABLE[2]]),
    "trailing spaces": build_csv([*TABLE[:3], ["Why? ", *TABLE[3][1:3], "Because.\xa0", *TABLE[3][4:]]]),
    "spaces after delimiters": "\n".join(", ".join(row) for row in TABLE),
    "workbook": build_xlsx(Empty=[], Notes=[["Read me"]], Labels=[["Title"], *TABLE]),
    "JSON list": json.dumps([dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]], indent=1),
    "gzip": gzip.compress(build_csv(TABLE).encode()),
}


def test_items_in_non_adjacent_rows_are_merged_by_query():
    why_case, how_case = parse_cases(build_csv(TABLE))
    assert [(item.text, item.weight) for item in why_case.rubric] == [("Says because.", 2), ("Is brief.", 1)]
    assert [(item.text, item.weight) for item in how_case.rubric] == [("Says thus.", -1.5)]


def test_labels_in_non_adjacent_rows_are_merged_by_response():
    [response] = parse_cases(build_csv(TABLE))[0].responses
    assert [(verdict.reviewer, verdict.met) for verdict in response.verdicts] == [
        ("Rater 1", True),
        ("Rater 2", False),
        ("Rater 1", True),
        ("Rater 2", True),
    ]


def test_unmapped_cells_are_stored_by_item():
    [response] = parse_cases(build_csv(TABLE))[0].responses
    assert list(response.columns.values()) == [{"Topic": "causes"}, {"Topic": "style"}]


@pytest.mark.parametrize("variant", EQUIVALENT_FILES)
def test_equivalent_files_give_the_same_cases(variant):
    assert parse_cases(EQUIVALENT_FILES[variant]) == parse_cases(build_csv(TABLE))


def test_invalid_rows_are_reported_and_valid_rows_are_read():
    rows = [
        ["id", "query", "item", "weight", "response", "verdict"],
        [1, "A?", "x", 1, "r", "yes"],
        [1, "B?", "y", 1, "r", ""],
        [2, "C?", "x", "1,000", "r", ""],
        [3, "D?", "x", 1, "r", "perhaps"],
        [4, "", "x", 1, "r", ""],
        [*"5abcdefg"],
    ]
    reader = CaseReader(io.BytesIO(build_csv(rows).encode()))
    assert [case.id for _, case in reader.iter_cases()] == ["1"]
    assert sorted(reader.row_errors) == [
        "Row 3: it differs from row 2 in the prompt of query 1",
        "Row 4: weight: 1,000 can be read in two ways. Use a decimal point.",
        "Row 5: verdict: “perhaps” is not a verdict. Write met or unmet, yes or no, or 1 or 0",
        "Row 6: query: it is empty",
        "Row 7: It has more cells than the header. Put quotes around its text.",
    ]


def test_query_is_not_filled_down_past_an_unparsable_row():
    reader = CaseReader(io.BytesIO(b"Query,Item,Topic\nq1,a,\nq2,b,x,extra\n,c,"))
    assert [len(case.rubric) for _, case in reader.iter_cases()] == [1]


def test_unmapped_column_is_named_in_a_note():
    reader = CaseReader(io.BytesIO(b"Query,Item,Topic\nq1,a,"))
    list(reader.iter_cases())
    assert reader.notes == ["These columns are kept, but not read: Topic."]
