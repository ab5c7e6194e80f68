"""Token and cost accounting, and enforcement of a spending cap."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from apter.backends.base import (
    Model,
    ModelMetadata,
    Reply,
    Request,
    TokenUsage,
    build_user_messages,
    estimate_token_count,
)
from apter.errors import BudgetExceededError

ResultT = TypeVar("ResultT", Reply, list[Reply])

BUDGET_POLL_SECONDS = 0.25
INPUT_ESTIMATE_MARGIN = 2
"""The factor by which a prompt's estimated token count is raised when budget is reserved for it."""


@dataclass(frozen=True)
class TokenPrices:
    """Prices per million tokens. If `cached_input_price` is None, cached tokens cost `input_price`."""

    input_price: float = 0
    output_price: float = 0
    cached_input_price: float | None = None

    def compute_cost(self, usage: TokenUsage) -> float:
        cache_discount = 0.0
        if self.cached_input_price is not None:
            cache_discount = usage.cached_input_tokens * (self.input_price - self.cached_input_price)
        input_cost = usage.input_tokens * self.input_price
        output_cost = usage.output_tokens * self.output_price
        return (input_cost + output_cost - cache_discount) / 1e6


class UsageTracker:
    """Accumulates the `usage` and `cost` of the models that it wraps.

    Under a spending cap, a call starts only if the cap covers the cost so far, plus the estimated maximum cost of this
    call and of those in flight. `heartbeat` is called while a call waits for that.
    """

    def __init__(self, cost: float = 0, heartbeat: Callable[[], object] = lambda: None) -> None:
        self.usage = TokenUsage()
        self.cost = cost
        self._heartbeat = heartbeat
        self._reserved_costs: dict[Future[Any], float] = {}
        self._condition = threading.Condition()

    def wrap_model(self, model: Model, prices: TokenPrices, spending_cap: float | None = None) -> Model:
        """Return a proxy for `model` whose calls are charged at `prices` and limited by `spending_cap`."""
        return _TrackedModel(self, model, prices, spending_cap)

    def submit_call(
        self,
        start_call: Callable[[], Future[ResultT]],
        max_usage: TokenUsage,
        prices: TokenPrices,
        spending_cap: float | None,
    ) -> Future[ResultT]:
        """Call `start_call` once `spending_cap` covers `max_usage`, and reserve that cost until the call ends."""
        max_cost = prices.compute_cost(max_usage)
        while spending_cap is not None and not self._wait_for_budget(max_cost, spending_cap):
            self._heartbeat()
        future = start_call()
        with self._condition:
            self._reserved_costs[future] = max_cost
        future.add_done_callback(lambda _: self._record_usage(future, prices))
        return future

    def _wait_for_budget(self, max_cost: float, spending_cap: float) -> bool:
        """Return True if `spending_cap` covers `max_cost`. Otherwise wait briefly for a call to end, and return False.

        Raises `BudgetExceededError` if no call is in flight, because then no reservation will be released.
        """
        with self._condition:
            if self.cost + sum(self._reserved_costs.values()) + max_cost <= spending_cap:
                return True
            if not self._reserved_costs:
                raise BudgetExceededError(
                    f"It has cost {self.cost:.4g}, and the next call could pass the spending cap of {spending_cap:g}."
                )
            self._condition.wait(BUDGET_POLL_SECONDS)
            return False

    def _record_usage(self, future: Future[Any], prices: TokenPrices) -> None:
        """Replace the reservation of the finished `future` with its actual usage."""
        usage = sum((reply.usage for reply in _get_replies(future)), TokenUsage())
        with self._condition:
            self.usage += usage
            self.cost += prices.compute_cost(usage)
            del self._reserved_costs[future]
            self._condition.notify_all()


class _TrackedModel:
    """A `Model` that submits each call through a `UsageTracker`."""

    def __init__(self, tracker: UsageTracker, model: Model, prices: TokenPrices, spending_cap: float | None) -> None:
        self.spec = model.spec
        self._tracker = tracker
        self._model = model
        self._prices = prices
        self._spending_cap = spending_cap

    def generate(self, request: Request) -> Future[Reply]:
        max_usage = TokenUsage(INPUT_ESTIMATE_MARGIN * estimate_token_count(request.messages), request.max_tokens)
        return self._tracker.submit_call(
            lambda: self._model.generate(request), max_usage, self._prices, self._spending_cap
        )

    def predict_yes_probabilities(self, prompts: list[str]) -> Future[list[Reply]]:
        input_tokens = sum(estimate_token_count(build_user_messages(prompt)) for prompt in prompts)
        max_usage = TokenUsage(INPUT_ESTIMATE_MARGIN * input_tokens, output_tokens=len(prompts))
        return self._tracker.submit_call(
            lambda: self._model.predict_yes_probabilities(prompts), max_usage, self._prices, self._spending_cap
        )

    def get_metadata(self) -> Future[ModelMetadata]:
        return self._model.get_metadata()


def _get_replies(future: Future[Any]) -> list[Reply]:
    """Return the replies of the finished `future`: none if it failed or was cancelled."""
    if future.cancelled() or future.exception():
        return []
    result = future.result()
    return result if isinstance(result, list) else [result]
