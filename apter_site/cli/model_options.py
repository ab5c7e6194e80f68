"""Turns a command's model options into connected models."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from apter.backends import connect
from apter.backends.base import Model, ModelSpec
from apter.backends.server.model import ServerModel
from apter.backends.server.rate_limiter import RateLimiter
from apter.backends.usage import TokenPrices, UsageTracker
from apter.errors import InvalidInputError
from apter.judge.cache import SqliteVerdictCache
from apter_site.cli.output import print_status
from apter_site.data_directory import get_data_directory

_rate_limiters_by_url: dict[str, RateLimiter] = {}


class ModelLocation(NamedTuple):
    name: str
    base_url: str
    """Empty for a model that runs in this process."""


def parse_model_argument(argument: str, default_base_url: str) -> ModelLocation:
    """Parse `NAME` (on `default_base_url`), `NAME@URL` (on another server) or `NAME@local`."""
    match = re.fullmatch(r"(?P<name>.+?)@(?:local|(?P<url>https?://.+))", argument)
    if match is None:
        return ModelLocation(argument, default_base_url)
    return ModelLocation(match["name"], match["url"] or "")


def connect_model(options: Namespace, usage_tracker: UsageTracker, argument: str) -> Model:
    """Connect to the model that `argument` names, with the limits in `options`, and track its usage.

    APTER_API_KEY is sent only to the server of `--base-url`.
    """
    location = parse_model_argument(argument, options.base_url)
    if options.cap is not None and not options.prices:
        raise InvalidInputError("--cap needs --prices.")
    api_key = os.environ.get("APTER_API_KEY", "").strip() if location.base_url == options.base_url else ""
    if not re.fullmatch("[!-~]*", api_key):
        raise InvalidInputError("APTER_API_KEY has a space or a character that is not ASCII.")
    spec = ModelSpec(
        location.name,
        location.base_url,
        api_key,
        options.concurrency,
        options.calls_per_minute,
        options.tokens_per_minute,
        version=options.weights,
    )
    prices = TokenPrices(*options.prices) if location.base_url else TokenPrices()
    return usage_tracker.wrap_model(_connect_with_shared_limits(spec), prices, options.cap)


@cache
def _connect_with_shared_limits(spec: ModelSpec) -> Model:
    """Connect to the model of `spec`. All models of one server use one rate limiter."""
    model = connect(spec)
    if not spec.base_url:
        return model
    rate_limiter = _rate_limiters_by_url.setdefault(spec.base_url, RateLimiter(spec, spec.concurrency))
    return ServerModel(model.spec, rate_limiter)


def open_verdict_cache(options: Namespace) -> SqliteVerdictCache:
    """Open the cache in the data directory, or one in memory for `--no-cache`."""
    if options.no_cache:
        return SqliteVerdictCache()
    return SqliteVerdictCache(get_data_directory() / "verdict-cache.sqlite3")


@contextmanager
def track_usage() -> Iterator[UsageTracker]:
    """Yield a tracker, and print its tokens and cost when the block ends, also after an error."""
    usage_tracker = UsageTracker()
    try:
        yield usage_tracker
    finally:
        usage = usage_tracker.usage
        if usage.input_tokens:
            cost_sentence = f" Cost: {usage_tracker.cost:.4g}." if usage_tracker.cost else ""
            print_status(
                f"Used {usage.input_tokens:,} input tokens ({usage.cached_input_tokens:,} from a prompt cache) "
                f"and {usage.output_tokens:,} output tokens.{cost_sentence}"
            )
