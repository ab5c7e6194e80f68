"""Wall-clock timing of calls."""

from collections.abc import Callable
from time import perf_counter

import httpx2


def time_call(function: Callable[..., object], *arguments: object) -> float:
    """Return the seconds that `function(*arguments)` takes."""
    started_at = perf_counter()
    function(*arguments)
    return perf_counter() - started_at


def time_get_request(client: httpx2.Client, path: str, params: dict | None = None) -> float:
    """Return the milliseconds that a GET request for `path` takes. Raise if its status is an error."""
    started_at = perf_counter()
    client.get(path, params=params).raise_for_status()
    return get_elapsed_ms(started_at)


def get_elapsed_ms(started_at: float) -> float:
    """Return the milliseconds since `started_at`, which is a value of `perf_counter`."""
    return 1000 * (perf_counter() - started_at)
