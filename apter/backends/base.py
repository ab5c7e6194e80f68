"""The interface of a model back end, and the records that pass through it."""

from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict

Messages = list[dict[str, str]]

MIN_ANSWER_MASS = 0.05
"""The combined probability of "yes" and "no" below which a reply is not an answer."""
BYTES_PER_TOKEN = 4
TEMPLATE_TOKENS_PER_MESSAGE = 8
LOGGED_TOKEN_COUNT = 5


class ModelCapabilities(BaseModel):
    """The result of a probe. The defaults describe a model that supports every parameter."""

    model_config = ConfigDict(frozen=True)

    unsupported_parameters: tuple[str, ...] = ()
    top_logprobs: int = 20
    """The number of most probable tokens to request. 0 if the model returns no usable probabilities."""
    supports_json_schema: bool = True
    is_reasoning_model: bool = False
    reports_token_usage: bool = True
    context_length: int | None = None
    revision: str = ""
    """Changes when different weights are served under the same model name."""


@dataclass(frozen=True)
class ModelSpec:
    """A Hugging Face name or directory, or, with `base_url`, a model on an OpenAI-compatible server."""

    model: str
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    concurrency: int = 8
    calls_per_minute: int | None = None
    tokens_per_minute: int | None = None
    capabilities: ModelCapabilities = field(default_factory=ModelCapabilities)
    version: str = ""
    """The user's label for the weights, for a server that reports no revision."""


@dataclass(frozen=True)
class Request:
    """A request to generate text. `schema` is a JSON schema that constrains the reply."""

    messages: Messages
    max_tokens: int
    temperature: float = 0
    schema: dict[str, Any] | None = None


@dataclass(frozen=True)
class TokenUsage:
    """Token counts. `cached_input_tokens` is the part of `input_tokens` that came from a prompt cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0

    def __add__(self, other: "TokenUsage") -> "TokenUsage":
        return TokenUsage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_input_tokens + other.cached_input_tokens,
        )


@dataclass(frozen=True)
class Reply:
    """The result of one call. `p` is the probability of yes, and `error` is set if the call gave no usable output."""

    text: str = ""
    p: float | None = None
    is_truncated: bool = False
    error: str = ""
    usage: TokenUsage = TokenUsage()
    reasoning: str = ""
    served_model: str = ""
    has_reported_usage: bool = True
    """False if the server reported no token counts, in which case `usage` is an estimate."""
    is_schema_rejected: bool = False
    """True if the server rejected every variant of the request's schema, so the text was generated without one."""


class ModelMetadata(NamedTuple):
    """The context length and the revision of the weights, as the model or its server reports them."""

    context_length: int | None = None
    revision: str = ""


class Model(Protocol):
    """An asynchronous model.

    The failure of one call is returned in `Reply.error`. A future raises `ModelError` only if no other call could
    succeed either.
    """

    spec: ModelSpec

    def generate(self, request: Request) -> Future[Reply]: ...

    def predict_yes_probabilities(self, prompts: list[str]) -> Future[list[Reply]]:
        """Answer each of `prompts`, which are yes-or-no questions with a common prefix."""
        ...

    def get_metadata(self) -> Future[ModelMetadata]: ...


def estimate_token_count(messages: Messages) -> int:
    """Estimate the number of tokens in `messages` from their size in bytes."""
    return sum(
        len(message["content"].encode()) // BYTES_PER_TOKEN + TEMPLATE_TOKENS_PER_MESSAGE for message in messages
    )


def build_user_messages(prompt: str) -> Messages:
    """Build a conversation whose only message is `prompt`, from the user."""
    return [{"role": "user", "content": prompt}]


def compute_yes_probability(reply: Reply, token_probabilities: list[tuple[str, float]]) -> Reply:
    """Return `reply` with `p` set to yes / (yes + no), and with the most probable tokens as its text.

    `token_probabilities` has (token, probability) pairs for the first output token. If "yes" and "no" together have
    less than `MIN_ANSWER_MASS`, `error` is set instead of `p`.
    """
    yes_mass = _sum_word_probability("yes", token_probabilities)
    no_mass = _sum_word_probability("no", token_probabilities)
    top_tokens = sorted(token_probabilities, key=lambda pair: -pair[1])[:LOGGED_TOKEN_COUNT]
    text = ", ".join(f"{token!r} {probability:.3f}" for token, probability in top_tokens)
    # A NaN mass fails this comparison, and so is reported as an error.
    if yes_mass + no_mass >= MIN_ANSWER_MASS:
        return replace(reply, text=text, p=yes_mass / (yes_mass + no_mass))
    return replace(reply, text=text, error="The model answered neither yes nor no.")


def _sum_word_probability(word: str, token_probabilities: list[tuple[str, float]]) -> float:
    """Sum the probabilities of the tokens that equal `word`, ignoring case and whitespace."""
    return sum(probability for token, probability in token_probabilities if token.strip().lower() == word)
