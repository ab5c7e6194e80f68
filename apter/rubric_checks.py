"""Checks for defects that are visible in a rubric's text, without a model or any responses."""

import re
from collections.abc import Sequence
from itertools import combinations

from apter.cases import Item
from apter.rules import FinalAnswerRule
from apter.scoring import score

MIN_WORD_OVERLAP = 0.8
HIGH_SCORE_THRESHOLD = 0.5
MAX_DUPLICATE_WARNINGS = 10

_STOP_WORDS = frozenset("a an the that is are of to and it its response answer states says mentions explains".split())  # noqa: SIM905
_WORD_PATTERN = re.compile(r"\w+|[+*/<>=]|(?<!\w)-")
# A number, a negation or an operator: one such word can reverse the meaning of an item.
_SIGNIFICANT_WORD_PATTERN = re.compile(r".*\d.*|no|not|never|without|[-+*/<>=]")
_OPTIONAL_SUBJECT = r"((the )?(response|answer|model|solution) )?"
_ABSENCE_PATTERN = re.compile(
    _OPTIONAL_SUBJECT + r"((does|did|should|must) not|doesn['’]t|no mention|avoids|never|"
    r"refrains|fails to|omits|(contains|makes|has|gives) no)\b",
    re.IGNORECASE,
)
_OMISSION_PATTERN = re.compile(
    _OPTIONAL_SUBJECT + r"(does not|doesn['’]t|fails to) (\w+ly )?(explain why|address)\b",
    re.IGNORECASE,
)


def check_rubric(items: Sequence[Item]) -> list[str]:
    """Return warnings about `items`: near duplicates, rewarded omissions, and a high score for an empty response."""
    word_sets = [_extract_words(item.text) for item in items]
    duplicate_warnings = [
        f"Items {first + 1} and {second + 1} say nearly the same thing."
        for first, second in combinations(range(len(items)), 2)
        if _is_near_duplicate(word_sets[first], word_sets[second])
    ]
    warnings = duplicate_warnings[:MAX_DUPLICATE_WARNINGS]
    for number, item in enumerate(items, start=1):
        if item.weight > 0 and is_omission(item.text):
            warnings.append(f"Item {number} rewards leaving something out.")
    empty_response_score = find_high_empty_response_score(items)
    if empty_response_score is not None:
        warnings.append(f"An empty answer would score {empty_response_score:.0%}.")
    return warnings


def find_high_empty_response_score(items: Sequence[Item]) -> float | None:
    """Return the score of an empty response on `items` if it is at least `HIGH_SCORE_THRESHOLD`, and otherwise None."""
    empty_response_score = score((item.weight, _is_met_by_empty_response(item)) for item in items)
    if empty_response_score is None or empty_response_score < HIGH_SCORE_THRESHOLD:
        return None
    return empty_response_score


def is_paraphrase(text: str, source: str) -> bool:
    """Return whether at least `MIN_WORD_OVERLAP` of the words of `text` also occur in `source`."""
    words = _extract_words(text)
    shared_words = words & _extract_words(source)
    return len(shared_words) >= MIN_WORD_OVERLAP * len(words)


def is_omission(text: str) -> bool:
    """Return whether `text` is a criticism, such as "Does not explain why", which weak models write as an item."""
    return bool(_OMISSION_PATTERN.match(text.strip()))


def _extract_words(text: str) -> set[str]:
    return set(_WORD_PATTERN.findall(text.casefold())) - _STOP_WORDS


def _is_near_duplicate(first_words: set[str], second_words: set[str]) -> bool:
    """Return whether the sets have a Jaccard index of at least `MIN_WORD_OVERLAP`, and the same significant words."""
    shared_count = len(first_words & second_words)
    union_count = len(first_words) + len(second_words) - shared_count
    if shared_count < MIN_WORD_OVERLAP * union_count:
        return False
    return not any(_SIGNIFICANT_WORD_PATTERN.fullmatch(word) for word in first_words ^ second_words)


def _is_met_by_empty_response(item: Item) -> bool:
    if item.rule:
        return not isinstance(item.rule, FinalAnswerRule) and item.rule.check_response("", "")
    return bool(_ABSENCE_PATTERN.match(item.text.strip()))
