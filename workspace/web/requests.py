"""Reading values from HTTP requests."""

from django.conf import settings
from django.http import HttpRequest, QueryDict

MAX_INTEGER_DIGITS = 18
"""Any decimal number of this length fits in a signed 64-bit integer."""


def get_post_data(request: HttpRequest) -> QueryDict | None:
    """Return the data to bind a form to: the body of a POST, even an empty one, or None for other methods."""
    return request.POST if request.method == "POST" else None


def parse_id(data: QueryDict, name: str) -> int | None:
    """Return the parameter `name` of `data` as a row ID, or None if it is missing or invalid."""
    value = data.get(name, "")
    if value.isdecimal() and len(value) <= MAX_INTEGER_DIGITS:
        return int(value)
    return None


def get_client_address(request: HttpRequest) -> str:
    """Return the client's IP address. Only the `X-Forwarded-For` entries of our `settings.PROXIES` are trusted."""
    peer_address = request.META.get("REMOTE_ADDR", "")
    addresses = [*request.headers.get("X-Forwarded-For", "").split(","), peer_address]
    client_index = max(0, len(addresses) - 1 - settings.PROXIES)
    return addresses[client_index].strip() or peer_address
