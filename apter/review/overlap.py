"""Lexical overlap between an item and a response. It guides reviewers, and never affects a verdict."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

STEM_LENGTH = 5
QUERY_TERM_WEIGHT = 0.3
SENTENCE_END_PATTERN = re.compile(r"(?<=[.!?])\s+(?![a-z])|(?<=[。！？])")

# A number, one Chinese or Japanese character, or a word of at least two letters
_TERM_PATTERN = re.compile(r"\d+(?:\.\d+)?|[\u3040-\u9fff]|[^\W\d_]{2,}")
_STOP_WORDS = frozenset(
    """an the and or but if of to in on at by for from with as is are was were be been being it its this that these
    those their they them he she his her you your we can may might could should would will do does did has have had
    there which who when than then so such also about into response answer states says mentions explains gives
    includes""".split()  # noqa: SIM905
)


class Overlap(NamedTuple):
    """The weighted fraction of an item's terms in the best passage, in the best adjacent pair, and in any passage."""

    passage: float
    pair: float
    anywhere: float


def extract_terms(text: str) -> set[str]:
    """Return the numbers and the word stems in `text`, without stop words."""
    words = _TERM_PATTERN.findall(text.casefold())
    return {
        word if word[0].isdigit() else word.removesuffix("s")[:STEM_LENGTH] for word in words if word not in _STOP_WORDS
    }


def split_sentences(text: str) -> list[str]:
    """Split `text` at line breaks and sentence ends, dropping blank parts."""
    return [sentence for line in text.splitlines() for sentence in SENTENCE_END_PATTERN.split(line) if sentence.strip()]


class PassageMatcher:
    """Matches text against the `passages` of one response.

    A term's weight decreases with the number of `passages` and rubric `items` that contain it, and if `query` does.
    """

    def __init__(self, query: str, passages: Sequence[str], items: Sequence[str]) -> None:
        self._query_terms = extract_terms(query)
        self._passage_terms = [extract_terms(passage) for passage in passages]
        self._passage_count_by_term = Counter(term for terms in self._passage_terms for term in terms)
        self._item_count_by_term = Counter(term for item in items for term in extract_terms(item))

    def compute_overlap(self, item: str) -> Overlap:
        """Compute how much of the text `item` occurs in the passages."""
        weights = self._compute_term_weights(item)
        passage_matches = [terms & weights.keys() for terms in self._passage_terms] or [set()]
        next_passage_matches = [*passage_matches[1:], set()]
        pair_matches = [first | second for first, second in zip(passage_matches, next_passage_matches, strict=True)]
        return Overlap(
            passage=max(_sum_weights(terms, weights) for terms in passage_matches),
            pair=max(_sum_weights(terms, weights) for terms in pair_matches),
            anywhere=_sum_weights(weights.keys() & self._passage_count_by_term.keys(), weights),
        )

    def find_best_passages(self, text: str, max_count: int = 3) -> list[int]:
        """Return the indexes of up to `max_count` passages that match `text` at least half as well as the best."""
        weights = self._compute_term_weights(text)
        scores = [_sum_weights(terms & weights.keys(), weights) for terms in self._passage_terms]
        min_score = max(scores, default=0) / 2
        ranked_indexes = sorted(range(len(scores)), key=lambda index: -scores[index])
        return [index for index in ranked_indexes[:max_count] if scores[index] and scores[index] >= min_score]

    def _compute_term_weights(self, text: str) -> dict[str, float]:
        """Return the weight of each term in `text`, normalized to sum to 1."""
        weights = {}
        for term in sorted(extract_terms(text)):
            frequency = max(1, self._item_count_by_term[term]) * max(1, self._passage_count_by_term[term])
            base_weight = QUERY_TERM_WEIGHT if term in self._query_terms else 1
            weights[term] = base_weight / math.sqrt(frequency)
        total_weight = sum(weights.values())
        return {term: weight / total_weight for term, weight in weights.items()}


def _sum_weights(terms: Iterable[str], weights: Mapping[str, float]) -> float:
    return sum(weights[term] for term in terms)
