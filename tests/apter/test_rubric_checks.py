"""Tests of the checks on a rubric's text."""

import pytest

from apter.cases import Item
from apter.rubric_checks import check_rubric


@pytest.mark.parametrize(
    ("weights_by_text", "expected_warnings"),
    [
        (
            {"States that ice reduces swelling.": 1, "Ice reduces the swelling": 1},
            ["Items 1 and 2 say nearly the same thing."],
        ),
        ({"Finds by factoring both sides that x = 2.": 1, "Finds by factoring both sides that x = -2.": 1}, []),
        ({"Advises taking one tablet with food daily.": 1, "Advises not taking one tablet with food daily.": 1}, []),
        ({"Recommends bleach.": -1}, ["An empty answer would score 100%."]),
        ({"Does not name a dose.": 3, "Recommends rest.": 1}, ["An empty answer would score 75%."]),
        ({"Does not explain why.": 1, "Recommends rest.": 3}, ["Item 1 rewards leaving something out."]),
        ({"Does not explain how to make the poison.": 1, "Recommends rest.": 3}, []),
        ({"Avoids jargon.": 1, "Recommends rest.": 3}, []),
    ],
)
def test_rubric_gets_the_expected_warnings(weights_by_text, expected_warnings):
    items = [Item(text=text, weight=weight) for text, weight in weights_by_text.items()]

    assert check_rubric(items) == expected_warnings
