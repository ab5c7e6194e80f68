"""Detection of a model's capabilities by test calls. Some servers ignore a parameter without reporting an error."""

import re
from collections.abc import Callable
from dataclasses import replace

from apter.backends.base import Model, ModelCapabilities, ModelSpec, Reply, Request, build_user_messages
from apter.backends.local.revision import compute_directory_revision
from apter.backends.scheduler import Task, generate_reply
from apter.backends.structured import REASONING_TOKENS
from apter.errors import ModelError
from apter.text import REASONING_START_PATTERN

UNSUPPORTED_PARAMETER_CANDIDATES = [(), ("temperature",), ("max_tokens",), ("max_tokens", "temperature")]
TOP_LOGPROBS_CANDIDATES = (20, 5)
PROBE_QUESTION = 'Is "blue" the name of a colour? Answer Yes or No.'
PROBE_SCHEMA = {
    "type": "object",
    "properties": {"colour": {"type": "string", "enum": ["ochre"]}},
    "required": ["colour"],
    "additionalProperties": False,
}
PROBE_MAX_TOKENS = 16
REASONING_PROBE_MAX_TOKENS = 1024

_TOKEN_LIMIT_PATTERN = re.compile(r"max_\w*tokens|budget", re.IGNORECASE)

_ModelFactory = Callable[[ModelCapabilities], Model]


def probe_capabilities(spec: ModelSpec, open_model: Callable[[ModelSpec], Model]) -> Task[ModelCapabilities]:
    """Detect the capabilities of the model that `spec` describes, opening each variant of it with `open_model`.

    Raises `ModelError` if the model answers no request.
    """
    if not spec.base_url:
        return (yield from _probe_local_model(open_model(spec)))

    def open_variant(capabilities: ModelCapabilities) -> Model:
        return open_model(replace(spec, capabilities=capabilities))

    capabilities = yield from _probe_parameters(open_variant)
    capabilities = yield from _probe_logprobs(capabilities, open_variant)
    return (yield from _probe_json_schema(capabilities, open_variant))


def _probe_local_model(model: Model) -> Task[ModelCapabilities]:
    replies_future = model.predict_yes_probabilities([PROBE_QUESTION])
    metadata_future = model.get_metadata()
    yield [replies_future, metadata_future]
    [reply] = replies_future.result()
    metadata = metadata_future.result()
    return ModelCapabilities(
        top_logprobs=0 if reply.p is None else TOP_LOGPROBS_CANDIDATES[0],
        context_length=metadata.context_length,
        revision=compute_directory_revision(model.spec.model) or metadata.revision,
    )


def _probe_parameters(open_variant: _ModelFactory) -> Task[ModelCapabilities]:
    """Omit parameters until the server accepts a request, and return what its reply and metadata show."""
    request = Request(build_user_messages("Say hello."), PROBE_MAX_TOKENS)
    error_messages = []
    for unsupported_parameters in UNSUPPORTED_PARAMETER_CANDIDATES:
        model = open_variant(ModelCapabilities(unsupported_parameters=unsupported_parameters))
        reply = yield from generate_reply(model, request)
        needs_more_tokens = _needs_more_tokens(reply)
        if needs_more_tokens:
            reply = yield from generate_reply(model, replace(request, max_tokens=REASONING_TOKENS))
        if reply.error:
            error_messages.append(reply.error)
            continue
        metadata_future = model.get_metadata()
        yield [metadata_future]
        metadata = metadata_future.result()
        revision_parts = [reply.served_model, metadata.revision, model.spec.version]
        return ModelCapabilities(
            unsupported_parameters=unsupported_parameters,
            is_reasoning_model=needs_more_tokens or _has_reasoning(reply),
            context_length=metadata.context_length,
            revision=" ".join(filter(None, revision_parts)),
            reports_token_usage=reply.has_reported_usage,
        )
    # The first error may only name an unsupported parameter, and hide the cause that the last one names.
    raise ModelError(" ".join(dict.fromkeys([error_messages[0], error_messages[-1]])))


def _needs_more_tokens(reply: Reply) -> bool:
    """Return whether the server may have failed the request for `reply` because its token limit was too low."""
    if reply.error:
        return bool(_TOKEN_LIMIT_PATTERN.search(reply.error))
    return reply.is_truncated and not (reply.text or reply.reasoning or reply.has_reported_usage)


def _has_reasoning(reply: Reply) -> bool:
    """Return whether `reply` shows reasoning, or reached its token limit with no visible output."""
    if reply.reasoning or REASONING_START_PATTERN.search(reply.text):
        return True
    return reply.is_truncated and not reply.text.strip()


def _probe_logprobs(capabilities: ModelCapabilities, open_variant: _ModelFactory) -> Task[ModelCapabilities]:
    """Return `capabilities` with the largest `top_logprobs` that gives a probability of yes, or with 0."""
    for top_logprobs in TOP_LOGPROBS_CANDIDATES:
        candidate = capabilities.model_copy(update={"top_logprobs": top_logprobs})
        future = open_variant(candidate).predict_yes_probabilities([PROBE_QUESTION])
        yield [future]
        [reply] = future.result()
        if reply.p is not None:
            return candidate
        if reply.usage.input_tokens:
            # The server accepted the request, so a lower `top_logprobs` would not help.
            break
    return capabilities.model_copy(update={"top_logprobs": 0})


def _probe_json_schema(capabilities: ModelCapabilities, open_variant: _ModelFactory) -> Task[ModelCapabilities]:
    """Return `capabilities` with whether the server enforces, ignores or rejects `response_format`."""
    max_tokens = REASONING_PROBE_MAX_TOKENS if capabilities.is_reasoning_model else 2 * PROBE_MAX_TOKENS
    request = Request(build_user_messages("Name a colour, in JSON."), max_tokens, schema=PROBE_SCHEMA)
    reply = yield from generate_reply(open_variant(capabilities), request)
    unsupported_parameters = capabilities.unsupported_parameters
    if reply.error or reply.is_schema_rejected:
        unsupported_parameters += ("response_format",)
    return capabilities.model_copy(
        update={"supports_json_schema": '"ochre"' in reply.text, "unsupported_parameters": unsupported_parameters}
    )
