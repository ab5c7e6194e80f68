"""Concurrency and rate limits for calls to a model server."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from apter.backends.base import ModelSpec
from apter.errors import ModelError


class RateLimiter:
    """Allows `concurrency` of the `spec.concurrency` concurrent calls, and the same fraction of the rates in `spec`.

    Calls are spaced evenly, without bursts.
    """

    def __init__(self, spec: ModelSpec, concurrency: int) -> None:
        self.concurrency = concurrency
        self.in_flight_count = 0
        self.next_request_at = 0.0
        """The Unix time before which no call may start."""
        self._spec = spec
        self._condition = threading.Condition()
        self._is_closed = False

    def set_concurrency(self, concurrency: int, not_before: float = 0) -> int:
        """Set the limit to `concurrency`, and start no call before the Unix time `not_before`.

        Returns the number of slots still held, which exceeds `concurrency` until enough calls in flight have ended.
        """
        with self._condition:
            self.concurrency = concurrency
            self.next_request_at = max(self.next_request_at, not_before)
            self._condition.notify_all()
            return max(concurrency, self.in_flight_count)

    def back_off(self, seconds: float) -> None:
        """Start no call for the next `seconds`."""
        with self._condition:
            self.next_request_at = max(self.next_request_at, time.time() + seconds)

    def close(self) -> None:
        """Make all waiting and future calls to `acquire` raise `ModelError`."""
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()

    @contextmanager
    def acquire(self, token_count: int) -> Iterator[None]:
        """Block until a call of about `token_count` tokens may start, and hold a slot for the `with` block."""
        with self._condition:
            self._wait_for_slot()
            self.in_flight_count += 1
            self.next_request_at = time.time() + self._compute_interval_seconds(token_count)
        try:
            yield
        finally:
            with self._condition:
                self.in_flight_count -= 1
                self._condition.notify_all()

    def _wait_for_slot(self) -> None:
        """Wait until `next_request_at` has passed and a slot is free. The caller holds `_condition`."""
        while not self._is_closed:
            delay_seconds = self.next_request_at - time.time()
            if delay_seconds > 0:
                self._condition.wait(delay_seconds)
            elif self.in_flight_count >= self.concurrency:
                self._condition.wait()
            else:
                return
        raise ModelError(f"The call to {self._spec.model} was cancelled, because its job has stopped.")

    def _compute_interval_seconds(self, token_count: int) -> float:
        """Compute the delay between a call of `token_count` tokens and the next, under the stricter rate limit."""
        spec = self._spec
        minutes_by_calls = 1 / spec.calls_per_minute if spec.calls_per_minute else 0
        minutes_by_tokens = token_count / spec.tokens_per_minute if spec.tokens_per_minute else 0
        return 60 * max(minutes_by_calls, minutes_by_tokens) * spec.concurrency / self.concurrency
