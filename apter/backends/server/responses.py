"""Reading of a server's HTTP response within limits on time and size, and of the error and usage in its body."""

import json
import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import httpx2

from apter.backends.base import TokenUsage
from apter.backends.server.completions import parse_token_usage

MAX_RESPONSE_BYTES = 16 * 1024**2
ERROR_STATUSES = range(400, 600)


class ResponseTimeoutError(httpx2.ReadTimeout):
    """The body was still arriving at the deadline."""


class ResponseTooLargeError(httpx2.HTTPError):
    """The decompressed body exceeds `MAX_RESPONSE_BYTES`."""


@dataclass(frozen=True)
class ServerResponse:
    """A complete response. If a 2xx response has an error in its body, `status` is that of the error."""

    status: int
    headers: httpx2.Headers
    text: str
    usage: TokenUsage
    error_message: str

    @property
    def is_success(self) -> bool:
        return httpx2.codes.is_success(self.status)


def read_response(response: httpx2.Response, deadline: float) -> ServerResponse:
    """Read and parse the streamed `response`, whose body must end by the monotonic time `deadline`."""
    text = _read_body(response, deadline).decode(response.encoding or "utf-8", errors="replace")
    body = _parse_json_object(text)
    status = response.status_code
    error = body.get("error")
    if response.is_success:
        error = _find_embedded_error(body)
        if error:
            status = _get_error_status(error)
    error_message = _get_error_message(error) or text or response.reason_phrase
    return ServerResponse(status, response.headers, text, parse_token_usage(body.get("usage")), error_message)


def _read_body(response: httpx2.Response, deadline: float) -> bytearray:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MAX_RESPONSE_BYTES:
            raise ResponseTooLargeError(f"The server's reply is larger than the limit of {MAX_RESPONSE_BYTES:,} bytes.")
        if time.monotonic() > deadline:
            raise ResponseTimeoutError("The response's body did not end by the deadline.")
    return content


def _parse_json_object(text: str) -> dict[str, Any]:
    """Parse `text` as a JSON object, or return an empty one if it is anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _find_embedded_error(body: dict[str, Any]) -> object:
    """Return the error in the `body` of a 2xx response, or None.

    OpenRouter sends status 200 once a provider has accepted the request, and reports a later failure in the body.
    """
    match body.get("choices"):
        case [{"error": error}, *_] if error:
            return error
        case [{"finish_reason": "error"}, *_]:
            return body.get("error") or 'The generation ended with finish_reason "error".'
        case [_, *_]:
            return None
        case _:
            return body.get("error")


def _get_error_status(error: object) -> int:
    """Return the `code` of `error` if it is an HTTP error status, or else 502."""
    match error:
        case {"code": int(code) | str(code)} if str(code) in map(str, ERROR_STATUSES):
            return int(code)
        case _:
            return HTTPStatus.BAD_GATEWAY.value


def _get_error_message(error: object) -> str:
    """Return the message of `error`, followed by the upstream provider's if it has one, or else ""."""
    match error:
        case {"message": message, "metadata": {"raw": upstream_message}}:
            return f"{message}: {upstream_message}"
        case {"message": message} | str(message):
            return str(message)
        case _:
            return ""
