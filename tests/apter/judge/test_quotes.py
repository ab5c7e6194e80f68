"""Tests of quote verification."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apter.judge.quotes import is_quote

TEXTS = st.text("ab. \n*$’", max_size=30)
INDICES = st.integers(0, 30)


@given(TEXTS, INDICES, INDICES)
def test_any_substring_is_a_quote(text, start, end):
    assert is_quote(text[start:end], text)


@given(TEXTS, INDICES, INDICES)
def test_substring_with_an_extra_character_is_not_a_quote(text, start, end):
    assert not is_quote(text[start:end] + "z", text)


@pytest.mark.parametrize(
    ("quote", "response", "expected"),
    [
        ("take 5", "Take 500 mg.", False),
        ("take 5", "Take 5.5 mg.", False),
        ("take 5", "Take 5. 2 are red.", True),
        ("23", "2*3", False),
        ("102 mg", "10² mg", False),
        (r"then\nu = 2x", "then\nu = 2x", True),
    ],
)
def test_quote_matches_only_whole_numbers(quote, response, expected):
    assert is_quote(quote, response) is expected
