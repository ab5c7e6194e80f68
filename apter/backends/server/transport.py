"""HTTP requests to a model server: retries, and the classification of errors as fatal or specific to one call."""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import httpx2

from apter.backends.base import ModelSpec, TokenUsage, build_user_messages
from apter.backends.server.rate_limiter import RateLimiter
from apter.backends.server.responses import ResponseTimeoutError, ResponseTooLargeError, ServerResponse, read_response
from apter.errors import ModelError
from apter.proxies import should_bypass_proxy
from apter.text import replace_nul_characters

RETRY_DELAYS_SECONDS = (0.5, 2.0, 5.0)
RATE_LIMIT_TIMEOUT_SECONDS = 900
READ_TIMEOUT_SECONDS = 600.0
"""The limit on each wait for data, and on the time from the start of a request to the end of its response."""
CONNECT_TIMEOUT_SECONDS = 10
MODEL_LIST_TIMEOUT_SECONDS = 10
MAX_BILLED_FAILURES_PER_CALL = 2
MAX_TIMEOUTS_PER_CALL = 2
MAX_CONSECUTIVE_TIMEOUTS = 10
REJECTIONS_PER_HEALTH_CHECK = 10
MIN_SECRET_KEY_LENGTH = 8
MAX_ERROR_LENGTH = 300
REJECTION_STATUSES = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
INVALID_REQUEST_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
OVERLOADED_STATUS = 529
"""Anthropic's status for a temporary lack of capacity."""
BUSY_STATUSES = (HTTPStatus.TOO_MANY_REQUESTS, OVERLOADED_STATUS)
RETRYABLE_CLIENT_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
QUOTA_ERROR_CODES = ("insufficient_quota", "enforced_spend_limit_reached")
OUTPUT_LIMIT_PHRASE = "Could not finish the message because max_tokens"

_PROMPT_ERROR_PATTERN = re.compile(r"context.(?:length|window|size)|too long|content.(?:filter|policy)|flagged", re.I)


class CallFailedError(Exception):
    """This call gave no usable output. Unlike after a `ModelError`, other calls may succeed."""


class RequestRejectedError(CallFailedError):
    """The server rejected the content of this request, so a retry cannot succeed."""


class InvalidRequestError(RequestRejectedError):
    """The server rejected this request without blaming its prompt, so it may accept other parameters."""


class OutputLimitError(RequestRejectedError):
    """The model spent `max_tokens` on reasoning. OpenAI can report that as a 400 instead of a truncated reply."""


class CallTimeoutError(CallFailedError):
    """Every attempt at this call timed out."""


@dataclass
class UsageCounter:
    """The `total` usage of all requests made for one call, including those that failed."""

    total: TokenUsage = field(default_factory=TokenUsage)


@dataclass
class _RetryState:
    """The failures of one call so far, and its usage."""

    usage_counter: UsageCounter
    billed_failure_count: int = 0
    timeout_count: int = 0
    rate_limit_count: int = 0
    error_count: int = 0
    first_failure_at: float = 0

    def record_failure_time(self) -> None:
        self.first_failure_at = self.first_failure_at or time.monotonic()


class ServerTransport:
    """The HTTP client for the server in `spec`. Every request passes through `rate_limiter`."""

    def __init__(self, spec: ModelSpec, rate_limiter: RateLimiter) -> None:
        self._spec = spec
        self._rate_limiter = rate_limiter
        self._api_root = spec.base_url.rstrip("/").removesuffix("/chat/completions")
        self._completions_url = httpx2.URL(f"{self._api_root}/chat/completions")
        self._last_success_at = 0.0
        self._consecutive_timeouts = 0
        self._consecutive_rejections = 0
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=spec.concurrency)
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {spec.api_key}"} if spec.api_key else {},
            limits=limits,
            # A client with an explicit transport ignores the proxy variables, but still reads `SSL_CERT_FILE`.
            transport=httpx2.HTTPTransport(limits=limits) if should_bypass_proxy(spec.base_url) else None,
        )

    def close(self) -> None:
        self._rate_limiter.close()
        self._client.close()

    def list_models(self) -> object:
        """Return the JSON of `GET /models`, or None if the request fails."""
        with suppress(httpx2.HTTPError, ValueError, RecursionError), self._rate_limiter.acquire(0):
            response = self._send_once("GET", f"{self._api_root}/models", MODEL_LIST_TIMEOUT_SECONDS)
            return json.loads(response.text) if response.is_success else None
        return None

    def post(self, body: dict[str, Any], token_count: int, usage_counter: UsageCounter) -> str:
        """Post `body` to the chat completions endpoint, with retries, and return the response's text.

        `token_count` is the call's estimated size, for the rate limit. The usage that any response reports is added to
        `usage_counter`. Raises `CallFailedError` if only this call failed, and `ModelError` if the server or the
        account is unusable.
        """
        retry_state = _RetryState(usage_counter)
        while True:
            try:
                response = self._post_once(body, token_count, usage_counter)
            except httpx2.ReadTimeout as error:
                self._handle_timeout(error, retry_state)
                continue
            except ResponseTooLargeError as error:
                raise CallFailedError(str(error)) from None
            except httpx2.HTTPError as error:
                message = f"Cannot reach the model server at {self._spec.base_url}: {self._redact_key(str(error))}"
                if not self._wait_for_retry(retry_state):
                    raise ModelError(message) from None
                continue
            if response.is_success:
                self._record_success()
                return self._redact_key(response.text)
            self._handle_error_response(response, body, retry_state)

    def _post_once(self, body: dict[str, Any], token_count: int, usage_counter: UsageCounter) -> ServerResponse:
        with self._rate_limiter.acquire(token_count):
            response = self._send_once("POST", self._completions_url, READ_TIMEOUT_SECONDS, body)
        usage_counter.total += response.usage
        return response

    def _send_once(
        self, method: str, url: httpx2.URL | str, timeout_seconds: float, body: dict[str, Any] | None = None
    ) -> ServerResponse:
        """Send one request with the JSON `body`, and read its response, which must end within `timeout_seconds`."""
        deadline = time.monotonic() + timeout_seconds
        timeout = httpx2.Timeout(timeout_seconds, connect=CONNECT_TIMEOUT_SECONDS)
        with self._client.stream(method, url, json=body, timeout=timeout) as response:
            return read_response(response, deadline)

    def _record_success(self) -> None:
        self._last_success_at = time.monotonic()
        self._consecutive_timeouts = 0
        self._consecutive_rejections = 0

    def _handle_timeout(self, error: httpx2.ReadTimeout, retry_state: _RetryState) -> None:
        """Count the timeout `error`, and raise unless the call should be retried."""
        cause = "did not finish its reply" if isinstance(error, ResponseTimeoutError) else "gave no reply"
        message = f"The server {cause} in {READ_TIMEOUT_SECONDS:g} s."
        retry_state.timeout_count += 1
        is_last_attempt = retry_state.timeout_count == MAX_TIMEOUTS_PER_CALL
        if is_last_attempt:
            self._consecutive_timeouts += 1
        if self._consecutive_timeouts >= MAX_CONSECUTIVE_TIMEOUTS:
            raise ModelError(f"{message} That happened to {MAX_CONSECUTIVE_TIMEOUTS} calls in a row.") from None
        if is_last_attempt:
            raise CallTimeoutError(message) from None

    def _handle_error_response(self, response: ServerResponse, body: dict[str, Any], retry_state: _RetryState) -> None:
        """Prepare to retry `body` after the error `response`, or raise if it should not be retried."""
        status = response.status
        provider_message = self._redact_key(response.error_message, include_short_key=True)
        excerpt = replace_nul_characters(provider_message[:MAX_ERROR_LENGTH])
        message = f"The model server at {self._spec.base_url} answered {status}: {excerpt}"

        if status == HTTPStatus.BAD_REQUEST and OUTPUT_LIMIT_PHRASE in provider_message:
            raise OutputLimitError(message)
        is_rate_limited = status == HTTPStatus.TOO_MANY_REQUESTS
        if status in REJECTION_STATUSES or (is_rate_limited and provider_message.startswith("Request too large")):
            raise self._classify_rejection(response, body, message, retry_state.usage_counter)
        is_retryable = status in RETRYABLE_CLIENT_STATUSES or httpx2.codes.is_server_error(status)
        if not is_retryable or any(code in response.text for code in QUOTA_ERROR_CODES):
            raise ModelError(message)

        if response.usage != TokenUsage():
            # Retries are not checked against the spending cap, so few of them may be billed.
            retry_state.billed_failure_count += 1
            if retry_state.billed_failure_count >= MAX_BILLED_FAILURES_PER_CALL:
                raise CallFailedError(message)
        if status in BUSY_STATUSES:
            self._back_off(response, message, retry_state)
        elif not self._wait_for_retry(retry_state):
            has_recent_success = self._last_success_at > retry_state.first_failure_at
            if has_recent_success or self._is_server_usable(body, retry_state.usage_counter):
                raise CallFailedError(message)
            raise ModelError(message)

    def _classify_rejection(
        self, response: ServerResponse, body: dict[str, Any], message: str, usage_counter: UsageCounter
    ) -> Exception:
        """Return the error for a rejected `body`: a `ModelError` if the server rejects a harmless prompt too."""
        self._consecutive_rejections += 1
        needs_health_check = (
            response.status == HTTPStatus.FORBIDDEN or self._consecutive_rejections % REJECTIONS_PER_HEALTH_CHECK == 0
        )
        # The schema is left out of the check, because the caller falls back from one that is rejected.
        schemaless_body = {name: value for name, value in body.items() if name != "response_format"}
        if needs_health_check and not self._is_server_usable(schemaless_body, usage_counter):
            return ModelError(message)
        is_prompt_rejected = "schema" not in response.text.lower() and _PROMPT_ERROR_PATTERN.search(response.text)
        if response.status in INVALID_REQUEST_STATUSES and not is_prompt_rejected:
            return InvalidRequestError(message)
        return RequestRejectedError(message)

    def _back_off(self, response: ServerResponse, message: str, retry_state: _RetryState) -> None:
        """Delay all calls after the 429 or 529 `response`. Raises `ModelError` past `RATE_LIMIT_TIMEOUT_SECONDS`."""
        retry_state.record_failure_time()
        delay_seconds = _parse_retry_after(response)
        if not delay_seconds:
            delay_seconds = RETRY_DELAYS_SECONDS[min(retry_state.rate_limit_count, len(RETRY_DELAYS_SECONDS) - 1)]
            retry_state.rate_limit_count += 1
        deadline = max(retry_state.first_failure_at, self._last_success_at) + RATE_LIMIT_TIMEOUT_SECONDS
        if time.monotonic() + delay_seconds > deadline:
            raise ModelError(f"{message} It stays busy for more than {RATE_LIMIT_TIMEOUT_SECONDS // 60} minutes.")
        self._rate_limiter.back_off(delay_seconds)

    def _wait_for_retry(self, retry_state: _RetryState) -> bool:
        """Sleep for the next of `RETRY_DELAYS_SECONDS`. Returns False, without sleeping, if none is left."""
        retry_state.record_failure_time()
        if retry_state.error_count >= len(RETRY_DELAYS_SECONDS):
            return False
        time.sleep(RETRY_DELAYS_SECONDS[retry_state.error_count])
        retry_state.error_count += 1
        return True

    def _is_server_usable(self, body: dict[str, Any], usage_counter: UsageCounter) -> bool:
        """Return whether the server accepts `body` with a harmless prompt in place of its messages."""
        harmless_body = body | {"messages": build_user_messages("Say hello.")}
        with suppress(httpx2.HTTPError):
            return self._post_once(harmless_body, 0, usage_counter).is_success
        return False

    def _redact_key(self, text: str, *, include_short_key: bool = False) -> str:
        """Replace the API key in `text` with `[key]`.

        A short placeholder key, such as `x` or `none`, also occurs in ordinary output. It is replaced only with
        `include_short_key`, and only as a whole word.
        """
        api_key = self._spec.api_key
        if len(api_key) >= MIN_SECRET_KEY_LENGTH:
            json_escaped_key = api_key.replace("/", "\\/")
            return text.replace(api_key, "[key]").replace(json_escaped_key, "[key]")
        if api_key and include_short_key:
            return re.sub(rf"(?<!\w){re.escape(api_key)}(?!\w)", "[key]", text)
        return text


def _parse_retry_after(response: ServerResponse) -> float:
    """Return the delay in seconds from the `Retry-After` header (a number or a date), or 0 if it has none."""
    header = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0
