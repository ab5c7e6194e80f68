"""Lexical overlap between an item and a response."""

from hypothesis import given
from hypothesis import strategies as st

from apter.review.overlap import PassageMatcher, split_sentences

TOLERANCE = 1e-9


def test_best_passage_contains_the_rare_terms():
    passages = split_sentences("Ibuprofen eases pain. Take ibuprofen with food, e.g. a meal.\nIt can harm the kidneys.")
    matcher = PassageMatcher("Is ibuprofen safe?", passages, [])
    assert matcher.find_best_passages("Ibuprofen may harm a kidney.") == [2]


@given(st.text(), st.text())
def test_overlaps_are_ordered_fractions(item, response):
    overlap = PassageMatcher("", split_sentences(response), [item]).compute_overlap(item)
    assert overlap.passage >= 0
    assert overlap.passage <= overlap.pair + TOLERANCE
    assert overlap.pair <= overlap.anywhere + TOLERANCE
    assert overlap.anywhere <= 1 + TOLERANCE
