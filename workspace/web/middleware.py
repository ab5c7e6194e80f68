"""Middleware for request logging, the rate limit, the size limit and database outages."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.functional import SimpleLazyObject

from workspace.web.requests import MAX_INTEGER_DIGITS, get_client_address

CALLERS_PER_ADDRESS = 5
"""One IP address may send as many requests as this many callers, because a whole team can share it."""
MAX_ANONYMOUS_BODY_BYTES = 64 * 1024
DATABASE_RETRY_AFTER_SECONDS = 2

Handler = Callable[[HttpRequest], HttpResponse]
event_logger = logging.getLogger("apter.events")


def log_requests(get_response: Handler) -> Handler:
    """Log each request, except health checks, with its route, status, duration and user.

    The route's pattern is logged instead of the URL, which may contain a secret link or search text.
    """

    def handle_request(request: HttpRequest) -> HttpResponse:
        started_at = time.perf_counter()
        response = get_response(request)
        match = request.resolver_match
        if event_logger.isEnabledFor(logging.INFO) and match and match.url_name != "health":
            details = {
                "method": request.method,
                "route": match.route,
                "project": match.kwargs.get("slug"),
                "status": response.status_code,
                "ms": round(1000 * (time.perf_counter() - started_at)),
                "user": _get_loaded_username(request),
                "address": get_client_address(request),
            }
            event_logger.info("request", extra=details)
        return response

    return handle_request


def limit_request_rate(get_response: Handler) -> Handler:
    """Respond with 429, before any database query, once a caller exceeds `settings.REQUESTS_PER_MINUTE`.

    A caller is an IP address with one API token or session. Each web process counts separately.
    """
    request_counter = _RequestCounter()

    def handle_request(request: HttpRequest) -> HttpResponse:
        minute, second = divmod(int(time.time()), 60)
        credential = request.headers.get("Authorization") or request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        if request_counter.try_count_request(minute, get_client_address(request), credential):
            return get_response(request)
        detail = f"That is more than {settings.REQUESTS_PER_MINUTE:,} requests in a minute."
        return _build_error_response(429, detail, retry_after_seconds=60 - second)

    return handle_request


class _RequestCounter:
    """Thread-safe counts of the current minute's requests, by IP address and by caller."""

    def __init__(self) -> None:
        self._counts: Counter[str | int] = Counter()
        self._minute = 0
        self._lock = threading.Lock()

    def try_count_request(self, minute: int, address: str, credential: str | None) -> bool:
        """Count one request in `minute` and return True, or return False if it would exceed a limit."""
        # Only a hash is kept, because the client chooses the length of the credential.
        caller = hash((address, credential))
        max_requests = settings.REQUESTS_PER_MINUTE
        with self._lock:
            if minute != self._minute:
                self._minute = minute
                self._counts.clear()
            if self._counts[address] >= CALLERS_PER_ADDRESS * max_requests or self._counts[caller] >= max_requests:
                return False
            self._counts.update([address, caller])
            return True


class RequestSizeLimitMiddleware:
    """Rejects a request by its `Content-Length`, before its body is read."""

    def __init__(self, get_response: Handler) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        content_length = request.headers.get("Content-Length", "")
        is_upload = request.content_type == "multipart/form-data"
        max_bytes = settings.MAX_UPLOAD_BYTES if is_upload else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if len(content_length) > MAX_INTEGER_DIGITS:
            return _build_too_large_response(max_bytes)
        body_bytes = int(content_length) if content_length.isdecimal() else 0
        if body_bytes > max_bytes:
            return _build_too_large_response(max_bytes)
        # The API authenticates tokens itself, also before it reads the body.
        is_page = not request.path.startswith("/api/")
        if body_bytes > MAX_ANONYMOUS_BODY_BYTES and is_page and not request.user.is_authenticated:
            detail = "You are not signed in. Sign in in another tab, and then send this again."
            return _build_error_response(403, detail)
        return self._get_response(request)


class DatabaseErrorMiddleware:
    """Responds with 503 and `Retry-After` when a view cannot reach the database."""

    def __init__(self, get_response: Handler) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self._get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        event_logger.error("The database is unavailable: %s", error)
        detail = "The database is unavailable. Try again in a moment."
        return _build_error_response(503, detail, retry_after_seconds=DATABASE_RETRY_AFTER_SECONDS)


def _get_loaded_username(request: HttpRequest) -> str | None:
    """Return the name of the user whom `request` has already authenticated, without querying the database."""
    user = getattr(request, "user", None)
    if isinstance(user, SimpleLazyObject):
        # The session's user is lazy, and is cached here once loaded. The API replaces it with a plain instance.
        user = getattr(request, "_cached_user", None)
    return getattr(user, "username", None) or None


def _build_too_large_response(max_bytes: int) -> HttpResponse:
    return _build_error_response(413, f"The request is larger than the limit of {max_bytes // 1024**2:,} MB.")


def _build_error_response(status: int, detail: str, *, retry_after_seconds: int = 0) -> HttpResponse:
    headers = {"Retry-After": retry_after_seconds} if retry_after_seconds else {}
    return JsonResponse({"detail": detail}, status=status, headers=headers)
