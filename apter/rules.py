"""Rules: rubric items that are checked by code, with no model."""

import threading
from concurrent.futures import BrokenExecutor
from typing import Annotated, Literal, Self

import regex
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from apter.answers import UndecidedAnswerError, is_answer_correct
from apter.word_count import count_words

REGEX_TIMEOUT_SECONDS = 1
ANSWER_TIMEOUT_SECONDS = 30

_answer_process_lock = threading.Lock()


class RuleUndecidedError(Exception):
    """A rule cannot give a verdict on a response, so the item is unscored."""


class _BaseRule(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class FinalAnswerRule(_BaseRule):
    """The final answer equals `answer`, or the query's reference, as mathematics or as a letter from A to J."""

    type: Literal["final_answer"]
    answer: str = Field("", max_length=10_000)

    def check_response(self, response: str, reference: str) -> bool:
        """Return whether the final answer in `response` equals `self.answer`, or `reference` if that is empty."""
        from loky import get_reusable_executor  # Slow to import.

        # math-verify implements its timeouts with signals, which need a main thread, so it runs in a subprocess.
        with _answer_process_lock:
            executor = get_reusable_executor(max_workers=1, timeout=10)
            future = executor.submit(_compare_answers, self.answer or reference, response)
            try:
                return future.result(ANSWER_TIMEOUT_SECONDS)
            except TimeoutError:
                get_reusable_executor(max_workers=1).shutdown(kill_workers=True)
                message = f"Comparing the final answer took more than {ANSWER_TIMEOUT_SECONDS} s."
                raise RuleUndecidedError(message) from None
            except BrokenExecutor:
                raise RuleUndecidedError("The process that compares final answers was terminated.") from None


class RegexRule(_BaseRule):
    """The regular expression matches somewhere in the response."""

    type: Literal["regex"]
    pattern: str = Field(min_length=1, max_length=2_000)

    @field_validator("pattern")
    @classmethod
    def _validate_pattern(cls, pattern: str) -> str:
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern

    def check_response(self, response: str, reference: str) -> bool:
        try:
            return regex.search(self.pattern, response, timeout=REGEX_TIMEOUT_SECONDS) is not None
        except TimeoutError:
            raise RuleUndecidedError(f"The regular expression took more than {REGEX_TIMEOUT_SECONDS} s.") from None


class LengthRule(_BaseRule):
    """The number of words lies within the bounds."""

    type: Literal["length"]
    min_words: int = Field(0, ge=0)
    max_words: int | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.max_words is not None and self.max_words < self.min_words:
            raise ValueError(f"max_words ({self.max_words}) is below min_words ({self.min_words})")
        return self

    def check_response(self, response: str, reference: str) -> bool:
        word_count = count_words(response)
        max_words = word_count.maximum if self.max_words is None else self.max_words
        if word_count.maximum < self.min_words or word_count.minimum > max_words:
            return False
        if self.min_words <= word_count.minimum and word_count.maximum <= max_words:
            return True
        raise RuleUndecidedError(
            f"The response is in a script with no spaces, and has between {word_count.minimum:,} and "
            f"{word_count.maximum:,} words."
        )


Rule = Annotated[FinalAnswerRule | RegexRule | LengthRule, Field(discriminator="type")]


def check_final_answer(response: str, reference: str) -> bool | None:
    """Return whether the final answer in `response` equals `reference`, or None if that cannot be decided."""
    try:
        return FinalAnswerRule(type="final_answer").check_response(response, reference)
    except RuleUndecidedError:
        return None


def _compare_answers(reference: str, response: str) -> bool:
    """Call `is_answer_correct` in the subprocess, and raise `RuleUndecidedError` if it gives no result."""
    from math_verify.errors import TimeoutException  # Slow to import.

    try:
        return is_answer_correct(reference, response)
    except UndecidedAnswerError as error:
        raise RuleUndecidedError(str(error)) from None
    except TimeoutException:
        raise RuleUndecidedError("Comparing the final answer took too long.") from None
    except Exception as error:  # SymPy raises many types, and none may fail the other items of a batch.
        raise RuleUndecidedError(f"Comparing the final answer failed: {type(error).__name__}: {error}") from None
