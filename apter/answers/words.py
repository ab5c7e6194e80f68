"""Comparing an answer with a reference that consists of words, such as "yes" or a name."""

import re

from apter.answers.errors import UndecidedAnswerError
from apter.answers.markers import (
    HEDGE_PATTERN,
    MAX_STATEMENT_LENGTH,
    SENTENCE_END_PATTERN,
    find_boxes,
    find_declarations,
    group_last_markers,
    read_alternative,
)
from apter.answers.notation import normalize_notation

NO_ANSWER_PATTERN = re.compile(r"\b(?:not|cannot|unknown|unclear|unsure|uncertain|none|neither|never)\b|n't|不是")

MAX_REFERENCE_WORD_COUNT = 4

_SYNONYMS = {"true": "yes", "false": "no"}
_CLAUSE_END_PATTERN = re.compile(r"[,;:(—]| - |\b(?:because|since|as|which)\b")


def normalize_words(text: str) -> str:
    """Return the words of `text` in lower case, with no punctuation or leading article."""
    words = [_SYNONYMS.get(word, word) for word in re.findall(r"[\w']+", text.casefold())]
    return re.sub(r"^(?:the|an?) ", "", " ".join(words).strip("'_"))


def is_word_answer_correct(reference: str, text: str) -> bool:
    """Return whether `text` answers with the words of the normalized `reference`."""
    expected = normalize_words(reference)
    statements = [normalize_notation(statement[:MAX_STATEMENT_LENGTH]) for statement in _find_statements(text)]
    for statement in statements:
        if normalize_words(statement) == expected:
            return True
    if statements and len(expected.split()) > MAX_REFERENCE_WORD_COUNT:
        raise UndecidedAnswerError("The reference answer is prose, which the rule cannot compare.")
    if any(_is_hedged(statement) for statement in statements):
        return False
    for statement in statements:
        first_clause = normalize_words(_CLAUSE_END_PATTERN.split(statement)[0])
        if first_clause == expected:
            if expected not in ("yes", "no") and re.fullmatch(r"[^,]+, \w+", statement):
                raise UndecidedAnswerError(f"The final answer {statement[:60]!r} may be one answer or a list of two.")
            return True
        if first_clause in ("yes", "no") and expected in ("yes", "no"):
            return False
    return bool(statements) and _is_stated_in_sentence(expected, normalize_words(statements[-1]))


def _find_statements(text: str) -> list[str]:
    """Return the last marked answer of `text` with its alternatives, or else its first and last sentences."""
    boxes = find_boxes(text)
    declarations = find_declarations(text)
    markers = boxes + declarations
    if markers:
        marker = max(markers, key=lambda marker: marker.end if marker.is_box else marker.start)
        group = group_last_markers(text, boxes if marker.is_box else declarations)
        alternative = read_alternative(text, marker.end)
        contents = [member.content for member in group if "answer" not in member.content.lower()] + (
            [alternative.content] if alternative else []
        )
        return [" or ".join(dict.fromkeys(contents))]
    sentences = [sentence for sentence in SENTENCE_END_PATTERN.split(text) if sentence.strip(" *")]
    if len(sentences) < 2:
        return sentences
    is_list = len(sentences[0].split()) == len(sentences[1].split()) == 1 and sentences[0] != sentences[1].strip()
    if is_list or read_alternative(sentences[1], 0):
        return [f"{sentences[0]} or {sentences[1]}"]
    return [sentences[0], sentences[-1]]


def _is_hedged(statement: str) -> bool:
    """Return whether `statement` offers alternatives, or is a list of single words."""
    clauses = _CLAUSE_END_PATTERN.split(statement)
    if len(clauses) > 2 and all(len(clause.split()) == 1 for clause in clauses):
        return True
    if {"yes", "no"} <= {normalize_words(clause) for clause in clauses}:
        return True
    is_listed = re.fullmatch(r"\w+(?: and |/)\w+", statement)
    has_alternative = any(HEDGE_PATTERN.match(clause.strip()) for clause in clauses[1:])
    return bool(is_listed or has_alternative or HEDGE_PATTERN.search(clauses[0]))


def _is_stated_in_sentence(expected: str, sentence: str) -> bool:
    """Return whether `sentence` ends by asserting `expected`, as in "it is an ellipse". Both are normalized."""
    if re.search(rf"(?:\b(?:is|are|was|it's) (?:the |an? )?|(?<!不)是){re.escape(expected)}$", sentence):
        return not NO_ANSWER_PATTERN.search(sentence)
    if f" {expected} " in f" {sentence} " and not NO_ANSWER_PATTERN.search(sentence) and expected != "no":
        raise UndecidedAnswerError(f"The response mentions {expected!r}, but does not state it as the answer.")
    return False
