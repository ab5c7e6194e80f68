"""Reading the cells of a workbook."""

import io

import pytest
from openpyxl import load_workbook

from tests.support.file_formats import build_xlsx, parse_cases, save_workbook


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [(7, "000", "007"), (1.1, "0.00", "1.10"), (0.5, "0%", "50%"), (0.125, "0.0", "0.125")],
)
def test_number_format_is_applied_unless_it_hides_digits(value, number_format, expected):
    workbook = load_workbook(io.BytesIO(build_xlsx(Cases=[["Query", "Reference"], ["q", value]])))
    workbook["Cases"]["B2"].number_format = number_format
    [case] = parse_cases(save_workbook(workbook))
    assert case.reference == expected
