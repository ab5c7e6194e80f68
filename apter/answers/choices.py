"""Comparing a response's multiple-choice letter with the reference's."""

import re
from collections import deque
from dataclasses import dataclass

from apter.answers.errors import UndecidedAnswerError
from apter.answers.markers import (
    ALTERNATIVE_PATTERN,
    HEDGE_PATTERN,
    MAX_MARKER_COUNT,
    MAX_STATEMENT_LENGTH,
    SENTENCE_END_PATTERN,
    Marker,
    find_boxes,
    find_declarations,
    group_last_markers,
    read_statement,
)
from apter.answers.notation import normalize_notation
from apter.answers.words import NO_ANSWER_PATTERN, normalize_words

# "B", "(B)" or "B) Influenza"
_LABELLED_OPTION_PATTERN = re.compile(r"\(?([A-J])(?:\)?\.?|[.):] (\S.*))")
# "A", "I" and "a" are also English words, so they do not count before most lower-case words.
_LETTER = (
    r"[(\[{\"'*_ ]*([B-HJ](?![A-Za-z\d'+^=-])"
    r"|[AI](?![A-Za-z\d'+^=-])(?! (?!(?:is|because|since|as|and|or|but|given|due|which|for|based)\b)[a-z])"
    r"|[a-j](?=[)\]]|[.,](?![a-z])|$| (?:or|and|because|since)\b))[)\]}\"'*_]*"
)
_FIRST_LETTER_PATTERN = re.compile(
    r"(?i:(?:therefore|thus|clearly|probably|most likely|likely|either|both|the|option|choice|letter|选项),? ?)*"
    + _LETTER
)
_LISTED_LETTER_PATTERN = re.compile(r"(?:[ ,/&;]|\band\b|和|(?i:option))+" + _LETTER + r"(?! (?:is|are|was|has)\b)")
_ALTERNATIVE_LETTER_PATTERN = re.compile(f"(?i:{ALTERNATIVE_PATTERN.pattern}){_LETTER}")
_DISMISSED_PAIR_PATTERN = re.compile(
    r"\b(?:because|since|as|not|than|unlike|while)(?: options?)?(?: [A-J],?)+ or [A-J]\b"
)
_SELECTION_PATTERN = re.compile(
    r"(?i:(?:^|\b(?:I|we)(?:'d|'ll| would| will)? )(?:choose|pick|select|go with)\b"
    r"|\b(?:correct|right|best|my|final) (?:option|choice)"
    r"(?: is|:)|^(?:choice|option):|\bthe (?:choice|option) is)|(?<!不)选择?(?!项)|正确选项[是为]",
    re.MULTILINE,
)
_ENDORSEMENT_PATTERN = re.compile(
    r"(?<![\w\\])((?:\(?[A-J]\)?(?:,| or| and|, or|, and) ){0,9}\(?[A-J]\)?)[*$]{0,3} "
    r"(?:is|are) (?:the )?(?:correct|right|best|answer)\b(?! (?:that|about|only|if)\b)"
)
_MENTION_PATTERN = re.compile(
    r"(?:\b(?i:option|choice) [*$(]{0,4}|(?<!\w)\((?=[A-J]\))|\*\*|\b(?i:it is|it's|choose|pick) )([A-J])\b"
)
_REJECTION_PATTERN = re.compile(r"\b(?:not|wrong|incorrect|false|fails|out|cannot|eliminated?)\b|n't", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    """An option's `letter`, and its `text` if the reference gives one."""

    letter: str
    text: str


def parse_choice_reference(reference: str) -> Choice | None:
    """Return the option that `reference` names, or None if it is not a multiple-choice reference."""
    match = _LABELLED_OPTION_PATTERN.fullmatch(normalize_notation(reference[:MAX_STATEMENT_LENGTH]))
    return Choice(match[1], match[2] or "") if match else None


def is_choice_correct(expected: Choice, text: str) -> bool:
    """Return whether `text` chooses `expected` and no other option.

    In order of precedence, the choice is the last one stated, the label that starts a line, or the option mentioned.
    """
    boxes = find_boxes(text)
    declarations = find_declarations(text)
    statements = boxes + declarations
    for marker in sorted(statements + _find_selections(text), key=lambda marker: marker.start, reverse=True):
        letters = _read_marker_letters(text, marker)
        peers = boxes if marker.is_box else declarations
        if letters and marker in peers:
            for peer in group_last_markers(text, peers[: peers.index(marker) + 1]):
                letters |= _read_letters(peer.content)
        if letters:
            return letters == {expected.letter}

    letters = _read_line_labels(text) or _read_mentions(text)
    if len(letters) > 1 and expected.letter in letters and not _is_hedged_or_listed(text):
        raise UndecidedAnswerError(f"The response mentions options {', '.join(sorted(letters))}, and states no choice.")
    if letters:
        return letters == {expected.letter}
    return _is_option_text_stated(expected, statements[-1].content if statements else text, bool(statements))


def _find_selections(text: str) -> list[Marker]:
    """Return the last statements such as "I choose B" and "B is correct" in `text`."""
    phrases = deque(_SELECTION_PATTERN.finditer(text), maxlen=MAX_MARKER_COUNT)
    endorsements = deque(_ENDORSEMENT_PATTERN.finditer(text), maxlen=MAX_MARKER_COUNT)
    selections = [read_statement(text, phrase.end()) for phrase in phrases]
    if endorsements:
        letters = ", ".join(endorsement[1] for endorsement in endorsements)
        selections.append(Marker(letters, endorsements[-1].start(), endorsements[-1].end()))
    return selections


def _read_marker_letters(text: str, marker: Marker) -> set[str]:
    """Return the letters that `marker` states, and those that `text` offers as alternatives directly after it."""
    letters = _read_letters(marker.content)
    if not letters:
        return letters
    following_text = normalize_notation(text[marker.end : marker.end + MAX_STATEMENT_LENGTH])
    is_option_text = re.match(r"\. (?:[\w-]{2,} ){1,4}or \(?[A-J]\b", following_text)
    alternative = (_ALTERNATIVE_LETTER_PATTERN.search if is_option_text else _ALTERNATIVE_LETTER_PATTERN.match)(
        following_text
    )
    return letters | {alternative[1].upper()} if alternative else letters


def _read_letters(statement: str) -> set[str]:
    """Return the letter that `statement` starts with, and those listed with it or offered as alternatives."""
    plain_text = normalize_notation(statement[:MAX_STATEMENT_LENGTH])
    if re.fullmatch(r"(?=..)A?B?C?D?E?F?G?H?I?J?", plain_text):
        return set(plain_text)
    match = _FIRST_LETTER_PATTERN.match(plain_text)
    letters = set()
    while match:
        letters.add(match[1].upper())
        match = _LISTED_LETTER_PATTERN.match(plain_text, match.end())
    if letters:
        claim = _DISMISSED_PAIR_PATTERN.sub("", plain_text)
        letters.update(letter.upper() for letter in _ALTERNATIVE_LETTER_PATTERN.findall(claim))
    return letters


def _read_line_labels(text: str) -> set[str]:
    """Return the letters of a first or last line that is only a letter, or else all labels that start lines."""
    lines = [line[:MAX_STATEMENT_LENGTH] for line in text.splitlines() if line.strip()]
    for line in lines[-1:] + lines[:1]:
        if re.fullmatch(r"\(?[A-Ja-j]\)?(?:(?:,| or| and) \(?[A-J]\)?)*", normalize_notation(line)):
            return _read_letters(line)
    letters = set()
    for line in lines[:1] + lines[-MAX_MARKER_COUNT:]:
        is_label = re.match(r"\(?[A-J](?:[.):,]| - | because| since)", normalize_notation(line))
        if is_label and (len(lines) == 1 or not _REJECTION_PATTERN.search(line)):
            letters |= _read_letters(line)
    return letters


def _read_mentions(text: str) -> set[str]:
    """Return the letters that `text` mentions, as in "option B", in sentences that reject nothing."""
    letters = set()
    for sentence in SENTENCE_END_PATTERN.split(text):
        mention = _MENTION_PATTERN.search(sentence)
        if mention and not _REJECTION_PATTERN.search(sentence):
            letters.update(_MENTION_PATTERN.findall(sentence))
            letters |= _read_letters(sentence[mention.start(1) :])
    return letters


def _is_hedged_or_listed(text: str) -> bool:
    """Return whether `text` hedges, or lists options without choosing among them."""
    return bool(HEDGE_PATTERN.search(text)) or len(_read_line_labels(text)) > 1


def _is_option_text_stated(expected: Choice, statement: str, is_marked: bool) -> bool:
    """Return whether `statement`, which has no letter, is the text of `expected`."""
    words = normalize_words(normalize_notation(statement[:MAX_STATEMENT_LENGTH]))
    if expected.text and words == normalize_words(expected.text):
        return True
    if not is_marked or not words or HEDGE_PATTERN.search(words) or NO_ANSWER_PATTERN.search(words):
        return False
    if expected.text and normalize_words(expected.text) not in words and not re.search(r"\d", words):
        return False
    raise UndecidedAnswerError(f"The final answer {words[:60]!r} has no letter to compare with {expected.letter}.")
