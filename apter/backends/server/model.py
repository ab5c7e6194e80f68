"""A model behind an OpenAI-compatible chat completions endpoint."""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from apter.backends.base import (
    Messages,
    ModelMetadata,
    ModelSpec,
    Reply,
    Request,
    TokenUsage,
    build_user_messages,
    compute_yes_probability,
    estimate_token_count,
)
from apter.backends.server.completions import Completion, parse_model_metadata
from apter.backends.server.rate_limiter import RateLimiter
from apter.backends.server.schema_fallback import JsonSchema, SchemaFallback
from apter.backends.server.transport import (
    MAX_ERROR_LENGTH,
    CallFailedError,
    CallTimeoutError,
    InvalidRequestError,
    OutputLimitError,
    RequestRejectedError,
    ServerTransport,
    UsageCounter,
)
from apter.backends.server.truncation import TruncationDetector
from apter.text import replace_nul_characters, replace_nul_escapes

NO_LOGPROBS_MESSAGE = "The server sent no token probabilities, which the fast mode needs."
REASONING_FIRST_MESSAGE = (
    "The model thinks before it answers, so its first token is no verdict. Use the array or reasoned mode."
)
MIN_TOKENS_TO_ESTIMATE_RATIO = 0.5
"""No tokenizer yields under this fraction of `estimate_token_count`, so a lower reported count implies truncation."""

# Matches the first character of a special token. Servers parse these as chat template markers, even inside a message.
_SPECIAL_TOKEN_PATTERN = re.compile(r"<(?=[|｜][\w▁]+[|｜]>|(?:start|end)_of_turn>)|\[(?=/?INST\])")


class ServerModel:
    """A `Model` that sends its calls from a thread pool. Several instances can share one `rate_limiter`."""

    def __init__(self, spec: ModelSpec, rate_limiter: RateLimiter | None = None) -> None:
        self.spec = spec
        self._transport = ServerTransport(spec, rate_limiter or RateLimiter(spec, spec.concurrency))
        self._executor = ThreadPoolExecutor(spec.concurrency)
        self._truncation_detector = TruncationDetector()
        self._schema_fallback = SchemaFallback()
        self._has_prompt_cache_per_slot = False
        """True for llama.cpp, where concurrent requests do not share a cached prefix."""

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._transport.close()

    def generate(self, request: Request) -> Future[Reply]:
        return self._executor.submit(self._generate_reply, request)

    def predict_yes_probabilities(self, prompts: list[str]) -> Future[list[Reply]]:
        return self._executor.submit(self._predict_group, prompts)

    def get_metadata(self) -> Future[ModelMetadata]:
        return self._executor.submit(lambda: parse_model_metadata(self._transport.list_models(), self.spec.model))

    def _generate_reply(self, request: Request) -> Reply:
        usage_counter = UsageCounter()
        try:
            reply = self._generate_with_fallback(request, usage_counter)
        except CallFailedError as error:
            reply = Reply(error=str(error))
        return replace(reply, usage=usage_counter.total)

    def _generate_with_fallback(self, request: Request, usage_counter: UsageCounter) -> Reply:
        """Send `request` with ever simpler variants of its schema, and at last with none, until one is accepted."""
        if not request.schema or "response_format" in self.spec.capabilities.unsupported_parameters:
            return self._generate_with_schema(request, None, usage_counter)
        *schema_variants, no_schema = self._schema_fallback.list_variants(request.schema)
        for variant in schema_variants:
            with suppress(InvalidRequestError):
                reply = self._generate_with_schema(request, variant.schema, usage_counter)
                self._schema_fallback.record_accepted_level(request.schema, variant.level)
                return reply
        reply = self._generate_with_schema(request, None, usage_counter)
        self._schema_fallback.record_accepted_level(request.schema, no_schema.level)
        return replace(reply, is_schema_rejected=True)

    def _generate_with_schema(self, request: Request, schema: JsonSchema | None, usage_counter: UsageCounter) -> Reply:
        """Send `request` with `schema` in place of its own."""
        parameters: dict[str, Any] = {"max_tokens": request.max_tokens, "temperature": request.temperature}
        if schema:
            json_schema = {"name": "reply", "strict": True, "schema": schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        try:
            reply, _ = self._complete_chat(request.messages, parameters, usage_counter)
        except OutputLimitError:
            # The response has no token counts, although the model has generated `max_tokens`.
            usage_counter.total += TokenUsage(estimate_token_count(request.messages), request.max_tokens)
            return Reply(is_truncated=True, has_reported_usage=False)
        return reply

    def _predict_group(self, prompts: list[str]) -> list[Reply]:
        """Answer the yes-or-no `prompts`, which share a prefix.

        The first is sent alone, to fill the server's prompt cache. This thread and any idle threads of the pool then
        take the rest from one iterator. After a timeout, the remaining prompts get the same error without being sent.
        """
        replies = [Reply()] * len(prompts)
        pending_prompts = enumerate(prompts)
        timeout_reply: Reply | None = None

        def process_prompt(index: int, prompt: str) -> None:
            nonlocal timeout_reply
            usage_counter = UsageCounter()
            try:
                reply = timeout_reply or self._predict_yes_probability(prompt, usage_counter)
            except CallFailedError as error:
                reply = Reply(error=str(error))
                if isinstance(error, CallTimeoutError):
                    timeout_reply = reply
            replies[index] = replace(reply, usage=usage_counter.total)

        def process_pending_prompts() -> None:
            for index, prompt in pending_prompts:
                process_prompt(index, prompt)

        process_prompt(*next(pending_prompts))
        helper_count = 0 if self._has_prompt_cache_per_slot else min(len(prompts) - 2, self.spec.concurrency - 1)
        helpers = [self._executor.submit(process_pending_prompts) for _ in range(helper_count)]
        try:
            process_pending_prompts()
        finally:
            # Waiting for a helper that is still queued could deadlock the pool, so those are cancelled.
            started_helpers = [helper for helper in helpers if not helper.cancel()]
        for helper in started_helpers:
            helper.result()
        return replies

    def _predict_yes_probability(self, prompt: str, usage_counter: UsageCounter) -> Reply:
        capabilities = self.spec.capabilities
        parameters: dict[str, Any] = {"max_tokens": 1, "temperature": 0}
        if capabilities.top_logprobs:
            parameters |= {"logprobs": True, "top_logprobs": capabilities.top_logprobs}
        if capabilities.is_reasoning_model:
            parameters["chat_template_kwargs"] = {"enable_thinking": False}
        reply, completion = self._complete_chat(build_user_messages(prompt), parameters, usage_counter)
        # A reply of one token always reaches `max_tokens`.
        reply = replace(reply, is_truncated=False)
        if reply.error:
            return reply
        if reply.reasoning:
            return replace(reply, error=REASONING_FIRST_MESSAGE)
        token_probabilities = completion.get_token_probabilities()
        if not token_probabilities:
            return replace(reply, error=NO_LOGPROBS_MESSAGE)
        return compute_yes_probability(reply, token_probabilities)

    def _complete_chat(
        self, messages: Messages, parameters: dict[str, Any], usage_counter: UsageCounter
    ) -> tuple[Reply, Completion]:
        """Send `messages` with `parameters`, and return the reply with the raw completion.

        The reply has an `error` if it is a refusal, or if the server truncated the prompt. `usage_counter` also
        receives the usage of any request made to check that.
        """
        messages = [_escape_special_tokens(message) for message in messages]
        completion = self._send_request(messages, parameters, usage_counter)
        reply = completion.to_reply()
        input_tokens = reply.usage.input_tokens
        estimated_tokens = estimate_token_count(messages)

        if not reply.has_reported_usage:
            output_tokens = estimate_token_count(build_user_messages(reply.reasoning + reply.text))
            unreported_output_tokens = max(0, output_tokens - reply.usage.output_tokens)
            usage_counter.total += TokenUsage(estimated_tokens, unreported_output_tokens)
        if reply.error:
            return reply, completion

        def count_with_filler(filler: str) -> int | None:
            try:
                return self._count_padded_prompt_tokens(messages, parameters, filler, usage_counter)
            except RequestRejectedError:
                return None

        error_message = ""
        byte_count = sum(len(message["content"].encode()) for message in messages)
        if self._truncation_detector.is_truncated(byte_count, input_tokens, count_with_filler):
            error_message = (
                f"The text is longer than the server's context: it read only {input_tokens:,} tokens. "
                "Raise its context length."
            )
        context_length = self.spec.capabilities.context_length
        is_count_too_low = input_tokens < MIN_TOKENS_TO_ESTIMATE_RATIO * estimated_tokens
        if context_length and estimated_tokens > context_length and is_count_too_low:
            error_message = (
                f"The text has about {estimated_tokens:,} tokens. The model's context holds {context_length:,}."
            )
        return replace(reply, error=error_message), completion

    def _count_padded_prompt_tokens(
        self, messages: Messages, parameters: dict[str, Any], filler: str, usage_counter: UsageCounter
    ) -> int:
        """Send `messages` with `filler` appended to the last one, and return the input tokens that are reported."""
        last_message = messages[-1] | {"content": messages[-1]["content"] + filler}
        check_parameters = {name: value for name, value in parameters.items() if name == "chat_template_kwargs"}
        check_parameters["max_tokens"] = 16 if self.spec.capabilities.is_reasoning_model else 1
        completion = self._send_request([*messages[:-1], last_message], check_parameters, usage_counter)
        return completion.to_reply().usage.input_tokens

    def _send_request(self, messages: Messages, parameters: dict[str, Any], usage_counter: UsageCounter) -> Completion:
        """Post `messages` with those of `parameters` that the server supports, and parse the response."""
        unsupported_parameters = self.spec.capabilities.unsupported_parameters
        token_count = estimate_token_count(messages) + parameters["max_tokens"]
        if "max_tokens" in unsupported_parameters:
            parameters = parameters | {"max_completion_tokens": parameters["max_tokens"]}
        supported_parameters = {name: value for name, value in parameters.items() if name not in unsupported_parameters}
        body = {"model": self.spec.model, "messages": messages, **supported_parameters}
        response_text = self._transport.post(body, token_count, usage_counter)
        try:
            completion = Completion.model_validate_json(replace_nul_escapes(response_text))
        except ValidationError:
            excerpt = replace_nul_characters(response_text[:MAX_ERROR_LENGTH])
            raise CallFailedError(f"The server's reply is not a chat completion: {excerpt}") from None
        self._has_prompt_cache_per_slot = completion.timings is not None
        return completion


def _escape_special_tokens(message: dict[str, str]) -> dict[str, str]:
    """Return `message` with a space inserted into each special token, so that it is tokenized as plain text."""
    return message | {"content": _SPECIAL_TOKEN_PATTERN.sub(r"\g<0> ", message["content"])}
