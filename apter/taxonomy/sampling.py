"""Sampling a model's answers and marking them against references, to get traces for mining.

`apter mine` and the site both use these functions, and differ only in where they store the results.
"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

from apter.answers import get_answer_kind
from apter.backends.base import Messages, Model, Request
from apter.backends.scheduler import Task, generate_reply
from apter.rules import check_final_answer
from apter.thinking import split_thinking

SAMPLING_TEMPERATURE = 0.7


class QueryWithReference(Protocol):
    """A case, or a database row of a query."""

    @property
    def split(self) -> str: ...

    @property
    def reference(self) -> str: ...


_QueryT = TypeVar("_QueryT", bound=QueryWithReference)


class SampledAnswer(NamedTuple):
    text: str
    """The reply without outer whitespace, and without its thinking unless grading depends on that."""
    is_truncated: bool
    error: str
    """The error of the model call, or "" if it succeeded."""
    is_empty_reply: bool
    """Whether the reply was blank before its reasoning was removed."""


def select_checkable_queries(queries: Iterable[_QueryT], max_count: int) -> list[_QueryT]:
    """Return the first `max_count` of `queries` that are not in the test split and whose reference a rule can check."""
    checkable_queries = (query for query in queries if query.split != "test" and get_answer_kind(query.reference))
    return list(islice(checkable_queries, max_count))


def sample_answer(
    model: Model, prompt: Messages, max_tokens: int, temperature: float = SAMPLING_TEMPERATURE
) -> Task[SampledAnswer]:
    """Generate one answer to `prompt` with `model`."""
    reply = yield from generate_reply(model, Request(prompt, max_tokens, temperature))
    return SampledAnswer(
        text=_remove_thinking(reply.text).strip(),
        is_truncated=reply.is_truncated,
        error=reply.error,
        is_empty_reply=not reply.text.strip(),
    )


def mark_answer(text: str, reference: str, *, is_truncated: bool = False) -> bool | None:
    """Return whether the final answer in `text` equals `reference`.

    Return None if `text` is truncated, if `reference` is prose, or if the comparison is undecided.
    """
    if is_truncated or not get_answer_kind(reference):
        return None
    return check_final_answer(split_thinking(text).answer, reference)


def _remove_thinking(text: str) -> str:
    """Return the answer in `text`, or all of `text` if that answer alone would be graded differently.

    That is the case if there is no answer, or if the answer has a tag that would be read as the end of thinking.
    """
    parts = split_thinking(text)
    if parts.is_thinking_only or split_thinking(parts.answer).thinking is not None:
        return text
    return parts.answer
