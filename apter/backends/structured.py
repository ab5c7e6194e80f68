"""Structured output: requesting JSON that matches a pydantic model, and parsing the reply."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from apter.backends.base import Model, Reply, Request, TokenUsage, build_user_messages
from apter.backends.scheduler import Task, generate_reply
from apter.errors import describe_validation_error
from apter.text import REASONING_END_PATTERN, REASONING_START_PATTERN, replace_nul_escapes, strip_reasoning

SchemaT = TypeVar("SchemaT", bound=BaseModel)

RETRY_TEMPERATURE = 0.4
REASONING_TOKENS = 4096

# Matches an escaped backslash, or the backslash of a LaTeX command that a JSON parser would either reject or read as
# a control character followed by part of a word.
_LATEX_BACKSLASH_PATTERN = re.compile(
    r"\\\\|\\(?=[bfrt][a-z]|n(?:eq?|eg|u|ot|otin|abla|mid|leq?|geq?)(?![a-z])|[^\"/bfnrtu]|u(?![0-9a-fA-F]{4}))"
)
_JSON_START_PATTERN = re.compile(r'\{\s*"|\[\s*(?:\{|true|false)')
_CODE_FENCE_PATTERN = re.compile(r"\A```\w*\s*|\s*```\Z")


class _ParseError(Exception):
    """The reply contains no unambiguous value. The message is a clause that states the cause."""


@dataclass(frozen=True)
class _InvalidValue:
    """A JSON object that has some of the schema's fields but fails validation."""

    error_message: str


@dataclass(frozen=True)
class StructuredReply(Generic[SchemaT]):
    """The parsed `value`, or None with the cause in `reply.error`. `reply.usage` covers all attempts."""

    value: SchemaT | None
    reply: Reply


def add_reasoning_tokens(model: Model, max_tokens: int) -> int:
    """Return `max_tokens`, plus `REASONING_TOKENS` if `model` is a reasoning model."""
    return max_tokens + REASONING_TOKENS if model.spec.capabilities.is_reasoning_model else max_tokens


def generate_structured(
    model: Model, prompt: str, schema: type[SchemaT], max_tokens: int, temperature: float = 0
) -> Task[StructuredReply[SchemaT]]:
    """Send `prompt` to `model`, and parse the reply as an instance of `schema`.

    If the reply cannot be parsed, retry once at `RETRY_TEMPERATURE` with twice the token limit.
    """
    token_limit = add_reasoning_tokens(model, max_tokens)
    first_request = Request(build_user_messages(prompt), token_limit, temperature, _get_json_schema(schema))
    retry_request = replace(first_request, temperature=RETRY_TEMPERATURE, max_tokens=2 * token_limit)
    total_usage = TokenUsage()
    for request in (first_request, retry_request):
        reply = yield from generate_reply(model, request)
        total_usage += reply.usage
        reply = replace(reply, usage=total_usage)
        if reply.error:
            break
        try:
            return StructuredReply(_parse_reply(reply, schema, prompt), reply)
        except _ParseError as error:
            cause = f"it used up its budget of {request.max_tokens:,} tokens" if reply.is_truncated else error
            reply = replace(reply, error=f"The model's reply cannot be read: {cause}.")
    return StructuredReply(None, reply)


def _parse_reply(reply: Reply, schema: type[SchemaT], prompt: str) -> SchemaT:
    """Parse the whole of `reply` as `schema`, or else the single value in the text after its reasoning.

    A value that is embedded in prose and also occurs in `prompt` is ignored, because the model may only be quoting it.
    Raises `_ParseError` unless exactly one distinct value remains.
    """
    text = replace_nul_escapes(_escape_latex(reply.text))
    try:
        return schema.model_validate_json(_strip_code_fence(text))
    except ValidationError as error:
        validation_message = describe_validation_error(error)

    answer_text = "" if reply.is_truncated else _extract_answer_text(text, prompt)
    if not answer_text:
        raise _ParseError("its thinking has no end" if text.strip() else validation_message)
    candidates = list(_find_json_values(answer_text, schema))
    if not candidates:
        raise _ParseError(validation_message)

    prompt_values = []
    if _can_contain_quotation(answer_text, prompt):
        prompt_values = list(_find_json_values(_escape_latex(prompt), schema))
    last_candidate = candidates[-1]
    if isinstance(last_candidate, _InvalidValue) and last_candidate not in prompt_values:
        raise _ParseError(last_candidate.error_message)

    values = [value for value in candidates if value not in prompt_values and not isinstance(value, _InvalidValue)]
    if not values:
        raise _ParseError("it only quotes an answer")
    if any(value != values[0] for value in values):
        raise _ParseError("it gives several answers")
    return values[0]


def _extract_answer_text(text: str, prompt: str) -> str:
    """Return the part of `text` that follows the model's reasoning.

    If `prompt` contains an end-of-reasoning tag, the model may be quoting that tag. Then only the first one in `text`
    counts, and only if `text` begins with a start tag.
    """
    if not REASONING_END_PATTERN.search(prompt):
        return strip_reasoning(text)
    if not REASONING_START_PATTERN.match(text.lstrip()):
        return text
    parts = REASONING_END_PATTERN.split(text, maxsplit=1)
    return "".join(parts[1:])


def _can_contain_quotation(answer_text: str, prompt: str) -> bool:
    """Return whether JSON in `answer_text` may be quoted from `prompt`.

    It may if there is prose around it, or if the end-of-reasoning tag before it may itself be quoted.
    """
    try:
        json.loads(_strip_code_fence(answer_text), strict=False)
    except (ValueError, RecursionError):
        return True
    return bool(REASONING_END_PATTERN.search(prompt))


def _find_json_values(text: str, schema: type[SchemaT]) -> Iterator[SchemaT | _InvalidValue]:
    """Yield each JSON value in `text` that validates as `schema`, or that fails to but has one of its fields."""
    decoder = json.JSONDecoder(strict=False)
    position = 0
    while match := _JSON_START_PATTERN.search(text, position):
        position = match.start() + 1
        try:
            value, position = decoder.raw_decode(text, match.start())
            yield schema.model_validate(value)
        except ValidationError as error:
            if isinstance(value, dict) and value.keys() & schema.model_fields:
                yield _InvalidValue(describe_validation_error(error))
        except (ValueError, RecursionError):
            continue


def _escape_latex(text: str) -> str:
    """Double the unescaped backslashes of LaTeX commands in the JSON source `text`."""
    return _LATEX_BACKSLASH_PATTERN.sub(lambda _: "\\\\", text)


def _strip_code_fence(text: str) -> str:
    return _CODE_FENCE_PATTERN.sub("", text.strip())


@lru_cache(maxsize=512)
def _get_json_schema(schema: type[BaseModel]) -> dict[str, Any]:
    return schema.model_json_schema()
