"""Parsing of an OpenAI-compatible server's responses: chat completions and the model list."""

import math
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from apter.backends.base import ModelMetadata, Reply, TokenUsage
from apter.text import compute_digest

CONTEXT_LENGTH_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "n_ctx")
REVISION_FIELDS = ("root", "n_params", "size")
MAX_REFUSAL_LENGTH = 300


class _TokenLogprob(BaseModel):
    token: str
    logprob: float | None = None


class _PositionLogprobs(BaseModel):
    top_logprobs: list[_TokenLogprob] | None = None


class _Logprobs(BaseModel):
    content: list[_PositionLogprobs] | None = None


class _ContentPart(BaseModel):
    """One element of a `content` list. Mistral nests the text of a `thinking` part in a further list."""

    type: str = "text"
    text: str | None = None
    thinking: "str | list[_ContentPart] | None" = None
    refusal: str | None = None

    def get_text(self) -> str:
        if isinstance(self.thinking, list):
            return "".join(part.get_text() for part in self.thinking)
        return self.text or self.thinking or self.refusal or ""


class _Message(BaseModel):
    content: str | list[_ContentPart] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None

    def get_text(self) -> str:
        return self.content if isinstance(self.content, str) else self._join_parts("text", "output_text")

    def get_reasoning(self) -> str:
        return self.reasoning or self.reasoning_content or self._join_parts("thinking", "reasoning")

    def get_refusal(self) -> str:
        return self.refusal or self._join_parts("refusal")

    def _join_parts(self, *part_types: str) -> str:
        """Concatenate the text of the parts of `content` whose type is one of `part_types`."""
        parts = self.content if isinstance(self.content, list) else []
        return "".join(part.get_text() for part in parts if part.type in part_types)


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None

    @model_validator(mode="after")
    def _require_message(self) -> Self:
        """Accept a choice with no `message` only if its `finish_reason` explains that."""
        if self.message is None and self.finish_reason != "length" and not self.describe_refusal():
            raise ValueError("the choice has no message")
        return self

    def describe_refusal(self) -> str:
        """Return the error message for a refusal by the model or by a content filter, or "" if there was none."""
        refusal = self.message.get_refusal() if self.message else ""
        if refusal:
            return f"The model refused the request: {refusal[:MAX_REFUSAL_LENGTH]}"
        if self.finish_reason == "refusal":
            return "The model refused the request."
        if self.finish_reason and self.finish_reason.startswith("content_filter"):
            return "The provider's content filter blocked the reply."
        return ""


class _UsageDetails(BaseModel):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _UsageDetails | None = None
    completion_tokens_details: _UsageDetails | None = None

    def to_token_usage(self) -> TokenUsage:
        input_tokens = self.prompt_tokens or 0
        # Some servers include reasoning tokens in `total_tokens` only.
        output_tokens = max(self.completion_tokens or 0, (self.total_tokens or 0) - input_tokens)
        cached_tokens = self.prompt_tokens_details.cached_tokens if self.prompt_tokens_details else None
        return TokenUsage(input_tokens, output_tokens, cached_tokens or 0)

    def describe_hidden_reasoning(self) -> str:
        """Return a placeholder for reasoning that was counted but not returned, or "" if none was counted."""
        details = self.completion_tokens_details
        if details and details.reasoning_tokens:
            return f"({details.reasoning_tokens:,} tokens that the server does not show)"
        return ""


class Completion(BaseModel):
    """The body of a chat completion response."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    model: str | None = None
    timings: object = None
    """Only llama.cpp sends this field."""

    def to_reply(self) -> Reply:
        choice = self.choices[0]
        message = choice.message or _Message()
        usage = self.usage or _Usage()
        return Reply(
            text=message.get_text(),
            is_truncated=choice.finish_reason == "length",
            error=choice.describe_refusal(),
            usage=usage.to_token_usage(),
            reasoning=message.get_reasoning() or usage.describe_hidden_reasoning(),
            served_model=self.model or "",
            has_reported_usage=bool(usage.prompt_tokens),
        )

    def get_token_probabilities(self) -> list[tuple[str, float]]:
        """Return (token, probability) pairs for the first output token, or none if the server sent no logprobs."""
        logprobs = self.choices[0].logprobs
        if not logprobs or not logprobs.content:
            return []
        return [
            (candidate.token, math.exp(min(candidate.logprob, 0)))
            for candidate in logprobs.content[0].top_logprobs or []
            if candidate.logprob is not None
        ]


def parse_token_usage(usage: object) -> TokenUsage:
    """Parse the `usage` field of any response. The counts are 0 if it is missing or invalid."""
    try:
        return _Usage.model_validate(usage).to_token_usage()
    except ValidationError:
        return TokenUsage()


def parse_model_metadata(model_list: object, model_name: str) -> ModelMetadata:
    """Extract the metadata of `model_name` from `model_list`, the JSON of `GET /models`."""
    entry = _find_model_entry(model_list, model_name)
    if entry is None:
        return ModelMetadata()
    nested_fields = entry.get("meta")
    fields = entry | nested_fields if isinstance(nested_fields, dict) else entry
    context_lengths = (fields[name] for name in CONTEXT_LENGTH_FIELDS if isinstance(fields.get(name), int))

    revision_fields = list(REVISION_FIELDS)
    if entry.get("owned_by") == "library":
        # Ollama's `created` is the time when the weights were written. Other servers send the time of the request.
        revision_fields.append("created")
    revision_values = [fields[name] for name in revision_fields if name in fields]
    revision = compute_digest(revision_values, length=8) if revision_values else ""
    return ModelMetadata(next(context_lengths, None), revision)


def _find_model_entry(model_list: object, model_name: str) -> dict[str, Any] | None:
    """Return the entry of `model_name` in `model_list`. A server with a single model accepts any name."""
    entries = model_list.get("data") if isinstance(model_list, dict) else model_list
    if not isinstance(entries, list):
        return None
    entries = [entry for entry in entries if isinstance(entry, dict)]
    if len(entries) == 1:
        return entries[0]
    model_ids = (model_name, f"{model_name}:latest")
    return next((entry for entry in entries if entry.get("id") in model_ids), None)
