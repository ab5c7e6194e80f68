"""Exporting cases as a table, and importing that table again."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from apter.cases import Case
from tests.support.file_formats import export_cases, parse_cases
from tests.support.samples import build_case, build_verdicts

EXCEL_MAX_CELL_LENGTH = 32_767
TEXTS = [
    "007",
    "1.10",
    "None",
    'a,"b"',
    "\\frac{1}{2}",
    "重置",
    "two\nlines",
    "=1+1",
    "+1",
    "-x",
    "@a",
    "'=a",
    " a ",
    "_x0041_\x01",
    "<r>a</r>",
    "😀 long " * 6_000,
]


def export_texts(format_name):
    """Export one case for each of `TEXTS`, with that text as its query, reference and response."""
    cases = [build_case(str(index), text=text, prompt=text, reference=text) for index, text in enumerate(TEXTS)]
    return export_cases(format_name, *cases)


def load_exported_xlsx_cells():
    sheet = load_workbook(io.BytesIO(export_texts("xlsx"))).active
    return [cell for row in sheet for cell in row]


@pytest.mark.parametrize("format_name", ["csv", "xlsx"])
def test_round_trip_preserves_special_text(format_name):
    cases = parse_cases(export_texts(format_name))
    assert [case.question for case in cases] == TEXTS
    assert [case.reference for case in cases] == TEXTS
    assert [case.responses[0].text for case in cases] == TEXTS


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), min_size=1).filter(str.strip))
def test_csv_round_trip_preserves_arbitrary_text(text):
    [case] = parse_cases(export_cases("csv", build_case(text=text, prompt=text)))
    assert case.question == text
    assert case.responses[0].text == text


@pytest.mark.parametrize("format_name", ["csv", "xlsx"])
def test_round_trip_preserves_verdicts(format_name):
    verdicts = build_verdicts("y?", judge="j", p=0.5) + build_verdicts("n", reviewer="r")
    case_data = build_case(responses=[{"id": "a", "text": "Rest.", "verdicts": verdicts}])
    original = Case.model_validate(case_data)
    [imported] = parse_cases(export_cases(format_name, case_data))
    assert sorted(imported.responses[0].verdicts, key=str) == sorted(original.responses[0].verdicts, key=str)


def test_xlsx_export_has_no_formula_cells():
    assert {cell.data_type for cell in load_exported_xlsx_cells()} == {"s", "n"}


def test_xlsx_export_cells_are_within_the_length_limit():
    utf16_lengths = [len(str(cell.value).encode("utf-16-le")) // 2 for cell in load_exported_xlsx_cells()]
    assert max(utf16_lengths) <= EXCEL_MAX_CELL_LENGTH


def test_csv_export_escapes_formulas_but_not_negative_numbers():
    rows = csv.reader(io.StringIO(export_texts("csv").decode()))
    formula_like_cells = {cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))}
    assert formula_like_cells == {"-2"}
