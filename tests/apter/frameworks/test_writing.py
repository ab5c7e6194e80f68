"""Serializing a framework."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from apter.frameworks.criterion import Criterion
from apter.frameworks.reading import read_framework
from apter.frameworks.writing import FRAMEWORK_SERIALIZERS, serialize_csv, serialize_xlsx

CHARACTERS = st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"]) | st.sampled_from("=+-@',;\"\n")
TEXTS = st.text(CHARACTERS, min_size=1).map(str.strip).filter(bool)


@pytest.mark.parametrize("suffix", FRAMEWORK_SERIALIZERS)
@given(text=TEXTS, weight=st.sampled_from([1, -2, 0.125]))
def test_round_trip_preserves_criteria(suffix, text, weight):
    criteria = [
        Criterion(id="007", name="A", domain="D", subdomain="S", definition=text, weight=weight),
        Criterion(id="1.10", name=text[:200], domain="D", capability="None", met_example=text),
    ]
    content = FRAMEWORK_SERIALIZERS[suffix](criteria)
    assert read_framework(content, f"f.{suffix}").criteria == criteria


def test_xlsx_stores_a_formula_as_a_string():
    content = serialize_xlsx([Criterion(name="=1+1")])
    assert load_workbook(io.BytesIO(content)).active["E2"].data_type == "s"


def test_csv_escapes_a_formula():
    assert b",'=1+1," in serialize_csv([Criterion(name="=1+1")])
