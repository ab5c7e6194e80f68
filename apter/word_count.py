"""Counting words, also in scripts that put no spaces between them."""

import math
from dataclasses import dataclass

import regex

# The assumed minimum and maximum of a text's mean word length, in letters, for each class of characters
_WORD_LENGTHS_BY_SCRIPT = {
    r"\p{Han}\p{Hiragana}": (1, 2.5),
    r"\p{Katakana}ー": (2, 8),
    r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}": (1.5, 6),
}
_UNSPACED_PATTERN = regex.compile(f"[{''.join(_WORD_LENGTHS_BY_SCRIPT)}]+")
_ALPHANUMERIC_PATTERN = regex.compile(r"[\p{L}\p{N}]")


@dataclass(frozen=True)
class WordCount:
    """The bounds of a text's number of words. They are equal if spaces separate all its words."""

    minimum: int
    maximum: int


def count_words(text: str) -> WordCount:
    """Count the whitespace-separated words of `text`, and bound the number in scripts that have no spaces."""
    spaced_count = 0
    for token in text.split():
        fragments = _UNSPACED_PATTERN.split(token)
        if len(fragments) == 1:
            spaced_count += 1
        else:
            spaced_count += sum(bool(_ALPHANUMERIC_PATTERN.search(fragment)) for fragment in fragments)

    minimum = spaced_count
    maximum = spaced_count
    for script, (min_length, max_length) in _WORD_LENGTHS_BY_SCRIPT.items():
        letter_count = len(regex.findall(rf"(?=\p{{L}})[{script}]", text))
        minimum += math.ceil(letter_count / max_length)
        maximum += math.ceil(letter_count / min_length)
    return WordCount(minimum, maximum)
