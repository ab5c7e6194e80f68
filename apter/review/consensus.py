"""Combining several reviewers' labels on one item into one verdict."""

from collections.abc import Iterable
from typing import NamedTuple

from apter.stats.agreement import get_majority_vote

ADJUDICATION_STREAM = "adjudication"
PRIORITIZED_STREAM = "hunt"
"""The stream of prioritized review. The value is part of the case file format."""
BLIND_STREAMS = ("", "audit")
"""The streams whose reviewers did not see the judge's verdict."""


class ReviewerLabel(NamedTuple):
    reviewer: str
    stream: str
    met: bool


class Consensus(NamedTuple):
    """The reviewers' combined verdict, which is None on a tie or with no labels, and whether it needs adjudication."""

    met: bool | None
    is_disputed: bool


def compute_consensus(labels: Iterable[ReviewerLabel]) -> Consensus:
    """Return the last adjudication in `labels`, or else the majority of each reviewer's final label.

    A reviewer's label from prioritized review supersedes their blind one. A tie among the blind labels remains a
    dispute even if a reviewer then changed their label after seeing the judge's verdict.
    """
    # Alphabetical order puts the prioritized stream after the blind ones.
    sorted_labels = sorted(labels, key=lambda label: label.stream)
    adjudications = [label.met for label in sorted_labels if label.stream == ADJUDICATION_STREAM]
    if adjudications:
        return Consensus(adjudications[-1], is_disputed=False)
    final_votes = {label.reviewer: label.met for label in sorted_labels}.values()
    blind_votes = [label.met for label in sorted_labels if label.stream in BLIND_STREAMS]
    has_disagreement = len(set(final_votes)) > 1
    has_blind_tie = bool(blind_votes) and get_majority_vote(blind_votes) is None
    return Consensus(get_majority_vote(final_votes), is_disputed=has_disagreement or has_blind_tie)
