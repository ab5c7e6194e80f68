"""Combining reviewers' labels."""

from apter.review.consensus import Consensus, ReviewerLabel, compute_consensus

LABELS = [
    ReviewerLabel("one", "hunt", False),
    ReviewerLabel("one", "audit", True),
    ReviewerLabel("two", "audit", True),
]


def test_prioritized_label_supersedes_the_same_reviewers_blind_label():
    assert compute_consensus(LABELS) == Consensus(None, is_disputed=True)


def test_majority_decides_but_remains_disputed():
    assert compute_consensus([*LABELS, ReviewerLabel("three", "", True)]) == Consensus(True, is_disputed=True)


def test_adjudication_overrides_other_labels():
    adjudication = ReviewerLabel("expert", "adjudication", False)
    assert compute_consensus([adjudication, *LABELS]) == Consensus(False, is_disputed=False)
