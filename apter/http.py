"""HTTP requests to a site's API, with retries while the site is unavailable or rate limits the client."""

import logging
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_fixed

from apter.errors import ApterError
from apter.proxies import should_bypass_proxy

RETRY_DELAY_SECONDS = 2
DEFAULT_RETRY_TIMEOUT_SECONDS = 1800
"""How long trainers and job pollers wait for an unavailable site."""
RATE_LIMIT_TIMEOUT_SECONDS = 300
"""The minimum time for which a 429 response is retried."""
REQUEST_TIMEOUT_SECONDS = 600

logger = logging.getLogger(__name__)


class SiteError(ApterError):
    """A request to the site failed. `status` is the HTTP status, or 0 if there was no response."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class SiteUnreachableError(SiteError):
    """The connection to the site failed or timed out."""


class ApiTransport:
    """Sends requests under `{site_url}/api/{path_prefix}/`, with the bearer `token`.

    `on_retry` is called with a message before each retry, and with "" when a request that was retried has ended.
    """

    def __init__(
        self, site_url: str, path_prefix: str, token: str, on_retry: Callable[[str], object] = lambda message: None
    ) -> None:
        self._site_url = site_url
        self._on_retry = on_retry
        try:
            self.http = httpx2.Client(
                base_url=f"{site_url.rstrip('/')}/api/{path_prefix}/",
                headers={"Authorization": f"Bearer {token.strip()}"},
                timeout=REQUEST_TIMEOUT_SECONDS,
                # A client with an explicit transport ignores the proxy variables, but still reads `SSL_CERT_FILE`.
                transport=httpx2.HTTPTransport() if should_bypass_proxy(site_url) else None,
            )
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise SiteError(f"The site's address or the token is not usable: {error}") from None

    def send_request(self, method: str, path: str, retry_timeout_seconds: float = 0, **options: Any) -> Any:
        """Send a request with the httpx `options`, and return the response's JSON, or None if it has no body.

        Connection errors and 5xx responses are retried for `retry_timeout_seconds`, which must be 0 unless the request
        is idempotent. A 429 response is retried for at least `RATE_LIMIT_TIMEOUT_SECONDS`, because the site did not
        process the request.
        """
        retrying = Retrying(
            retry=retry_if_exception(_is_retryable),
            stop=lambda retry_state: _should_stop_retrying(retry_state, retry_timeout_seconds),
            wait=wait_fixed(RETRY_DELAY_SECONDS),
            before_sleep=self._report_retry,
            reraise=True,
        )
        try:
            return retrying(self._send_once, method, path, options)
        finally:
            if retrying.statistics["attempt_number"] > 1:
                self._on_retry("")

    def _send_once(self, method: str, path: str, options: dict[str, Any]) -> Any:
        try:
            response = self.http.request(method, path, **options)
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol) as error:
            raise SiteError(f"{self._site_url} is not the address of a site: {error}") from None
        except httpx2.TransportError as error:
            raise SiteUnreachableError(f"Cannot reach the site at {self._site_url}: {error}") from None
        if not response.is_success:
            raise build_api_error(response)
        try:
            return response.json() if response.content else None
        except ValueError:
            message = f"The site at {self._site_url} answered {response.status_code} with a body that is not JSON."
            raise SiteError(message, response.status_code) from None

    def _report_retry(self, retry_state: RetryCallState) -> None:
        message = f"{_get_last_error(retry_state)}. Trying again."
        logger.warning("%s", message)
        self._on_retry(message)


def build_api_error(response: httpx2.Response) -> SiteError:
    """Build the error for the failed `response`, from its JSON `detail` or, for a proxy's page, its reason phrase."""
    detail = response.reason_phrase
    with suppress(ValueError, KeyError, TypeError):
        detail = response.json()["detail"]
    return SiteError(f"The site answered {response.status_code}: {detail}", response.status_code)


def _is_retryable(error: BaseException) -> bool:
    if isinstance(error, SiteUnreachableError) or _is_rate_limited(error):
        return True
    return isinstance(error, SiteError) and error.status >= HTTPStatus.INTERNAL_SERVER_ERROR


def _is_rate_limited(error: BaseException | None) -> bool:
    return isinstance(error, SiteError) and error.status == HTTPStatus.TOO_MANY_REQUESTS


def _should_stop_retrying(retry_state: RetryCallState, retry_timeout_seconds: float) -> bool:
    if _is_rate_limited(_get_last_error(retry_state)):
        retry_timeout_seconds = max(retry_timeout_seconds, RATE_LIMIT_TIMEOUT_SECONDS)
    return (retry_state.seconds_since_start or 0) >= retry_timeout_seconds


def _get_last_error(retry_state: RetryCallState) -> BaseException | None:
    return retry_state.outcome.exception() if retry_state.outcome else None
