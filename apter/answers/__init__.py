"""Comparing a response's final answer with a reference, as a multiple-choice letter or as mathematics."""

import re
from typing import Literal

from apter.answers.choices import is_choice_correct, parse_choice_reference
from apter.answers.comparison import is_answer_equal, is_any_answer_equal, is_text_reference
from apter.answers.errors import UndecidedAnswerError
from apter.answers.extraction import extract_marked_answer, extract_unmarked_answers
from apter.answers.markers import find_boxes, select_answer_text
from apter.answers.notation import normalize_notation, split_parts
from apter.answers.words import is_word_answer_correct

__all__ = ["MAX_FORMULA_LENGTH", "AnswerKind", "UndecidedAnswerError", "get_answer_kind", "is_answer_correct"]

AnswerKind = Literal["choice", "maths"]

MAX_FORMULA_LENGTH = 300

# Three consecutive words
_PROSE_PATTERN = re.compile(r"(?<![\\\w])[^\W\d_]{2,},? [^\W\d_]{2,},? [^\W\d_]{2,}")


def get_answer_kind(reference: str) -> AnswerKind | None:
    """Classify `reference` as a choice or as mathematics. Return None for prose, which no rule can check."""
    if parse_choice_reference(reference):
        return "choice"
    is_short = 0 < len(reference.strip()) <= MAX_FORMULA_LENGTH
    is_formula = is_short and not _PROSE_PATTERN.search(reference)
    if is_formula or find_boxes(reference):
        return "maths"
    return None


def is_answer_correct(reference: str, response: str) -> bool:
    """Return whether the final answer in `response` equals `reference`. No answer, or a hedged one, is incorrect.

    Raise `UndecidedAnswerError` if neither verdict is certain. Call it from a main thread: math-verify implements its
    timeouts with signals.
    """
    answer_text = select_answer_text(response)
    choice = parse_choice_reference(reference)
    if choice:
        return is_choice_correct(choice, answer_text)

    expected = _extract_reference_answer(reference)
    if is_text_reference(expected):
        return is_word_answer_correct(expected, answer_text)

    part_count = len(split_parts(expected))
    marked_answer = extract_marked_answer(answer_text, part_count)
    if marked_answer is not None:
        return is_answer_equal(expected, marked_answer)

    candidates = extract_unmarked_answers(answer_text, part_count)
    if len(candidates) == 1:
        return is_answer_equal(expected, candidates[0])
    if is_any_answer_equal(expected, candidates):
        raise UndecidedAnswerError("The response's last sentence has several values, and marks none as the answer.")
    return False


def _extract_reference_answer(reference: str) -> str:
    """Return the normalized answer in `reference`, which may be a worked solution."""
    answer = extract_marked_answer(select_answer_text(reference), part_count=1)
    if answer is None and _PROSE_PATTERN.search(reference):
        candidates = extract_unmarked_answers(reference, part_count=1)
        answer = candidates[0] if len(candidates) == 1 else None
    answer = answer or normalize_notation(reference)
    if not answer:
        raise UndecidedAnswerError("The reference answer is empty.")
    return answer
