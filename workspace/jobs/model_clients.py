"""A job's model clients, with their token usage, their cost and their part of each server's limits.

The jobs that use one connection divide its concurrency slots through the database, so the limits hold across workers
with no query for each request. A job takes only free slots, and releases a slot only after its request has ended.
"""

import time
from collections.abc import Callable

from django.db import transaction
from django.db.models import F

from apter.backends import open_model
from apter.backends.base import Model, ModelSpec, TokenUsage
from apter.backends.server.model import ServerModel
from apter.backends.server.rate_limiter import RateLimiter
from apter.backends.usage import UsageTracker
from workspace.model_allowlist import validate_model_source
from workspace.models import ConcurrencyAllocation, Connection, Job

ROTATION_SECONDS = 3


class ModelClientPool:
    """Opens models for `job`. `heartbeat` is called while a request waits for the spending cap to allow it."""

    def __init__(self, job: Job, heartbeat: Callable[[], object]) -> None:
        self._job = job
        self._billing_job = job
        self._usage_tracker = UsageTracker(job.cost, heartbeat)
        self._stored_usage = TokenUsage()
        self._stored_cost = job.cost
        self._rate_limiters: dict[int, RateLimiter] = {}
        self._server_models: dict[tuple[int, ModelSpec], ServerModel] = {}

    def set_billing_job(self, job: Job) -> None:
        """Add all usage to `job` instead, and count it towards that job's spending cap. Call before any request."""
        self._billing_job = job
        self._usage_tracker.cost = job.cost
        self._stored_usage = TokenUsage()
        self._stored_cost = job.cost

    def open_model(self, connection: Connection, spec: ModelSpec | None = None) -> Model:
        """Return a client for `connection` whose usage is tracked. `spec` replaces the connection's own."""
        spec = spec or connection.spec
        # An unsaved connection stands for a training run's own snapshot, to which the allowlist does not apply.
        if connection.id:
            validate_model_source(self._job.project, spec.model, spec.base_url)
        model = self._get_server_model(connection, spec) if spec.base_url else open_model(spec)
        return self._usage_tracker.wrap_model(model, connection.prices, connection.spending_cap)

    def sync_with_database(self) -> None:
        """Store the new usage, and rebalance the slots of each open connection."""
        self._store_usage()
        for connection_id, rate_limiter in self._rate_limiters.items():
            self._renew_allocation(connection_id, rate_limiter)

    def close(self) -> None:
        """Close the server clients, store the remaining usage and release all slots."""
        for server_model in self._server_models.values():
            server_model.close()
        self._store_usage()
        for connection_id, rate_limiter in self._rate_limiters.items():
            _store_next_request_time(connection_id, rate_limiter)
            ConcurrencyAllocation.objects.filter(connection=connection_id, lease=self._job.lease).delete()

    def _get_server_model(self, connection: Connection, spec: ModelSpec) -> ServerModel:
        """Return the client for `spec`, creating it on first use. All clients of `connection` share one limiter."""
        if connection.id not in self._rate_limiters:
            self._rate_limiters[connection.id] = RateLimiter(connection.spec, concurrency=0)
            self._renew_allocation(connection.id, self._rate_limiters[connection.id])
        key = (connection.id, spec)
        if key not in self._server_models:
            self._server_models[key] = ServerModel(spec, self._rate_limiters[connection.id])
        return self._server_models[key]

    def _store_usage(self) -> None:
        """Add the tokens and the cost since the previous call to the billing job's row."""
        usage = self._usage_tracker.usage
        cost = self._usage_tracker.cost
        stored_usage = self._stored_usage
        if usage == stored_usage and cost == self._stored_cost:
            return
        Job.objects.filter(id=self._billing_job.id).update(
            input_tokens=F("input_tokens") + (usage.input_tokens - stored_usage.input_tokens),
            cached_input_tokens=F("cached_input_tokens")
            + (usage.cached_input_tokens - stored_usage.cached_input_tokens),
            output_tokens=F("output_tokens") + (usage.output_tokens - stored_usage.output_tokens),
            cost=F("cost") + (cost - self._stored_cost),
        )
        self._stored_usage = usage
        self._stored_cost = cost

    @transaction.atomic
    def _renew_allocation(self, connection_id: int, rate_limiter: RateLimiter) -> None:
        """Give `rate_limiter` this job's fair part of the connection's slots, as far as they are free."""
        connection = Connection.objects.select_for_update(no_key=True).filter(id=connection_id).first()
        if connection is None:
            return
        allocation, _ = connection.allocations.get_or_create(job=self._job, lease=self._job.lease)
        live_allocations = list(connection.allocations.filter(job__lease=F("lease")).order_by("id"))
        occupied_slot_count = sum(other.slot_count for other in live_allocations if other != allocation)
        free_slot_count = max(0, connection.concurrency - occupied_slot_count)
        fair_slot_count = _compute_fair_slot_count(connection.concurrency, allocation, live_allocations)
        # A job that takes over slots continues the request spacing of the job that released them.
        not_before = 0 if rate_limiter.concurrency else connection.next_request_at
        held_slot_count = rate_limiter.set_concurrency(min(free_slot_count, fair_slot_count), not_before)
        if held_slot_count < allocation.slot_count:
            _store_next_request_time(connection_id, rate_limiter)
        if held_slot_count != allocation.slot_count:
            connection.allocations.filter(id=allocation.id).update(slot_count=held_slot_count)


def _compute_fair_slot_count(
    concurrency: int, allocation: ConcurrencyAllocation, live_allocations: list[ConcurrencyAllocation]
) -> int:
    """Return the slots due to `allocation` when `concurrency` is divided evenly among `live_allocations`.

    The remainder rotates among the jobs every `ROTATION_SECONDS`, so that none starves.
    """
    job_count = len(live_allocations) or 1
    slots_per_job, remainder = divmod(concurrency, job_count)
    index = len([other for other in live_allocations if other.id < allocation.id])
    rotated_index = (index + int(time.time() / ROTATION_SECONDS)) % job_count
    return slots_per_job + 1 if rotated_index < remainder else slots_per_job


def _store_next_request_time(connection_id: int, rate_limiter: RateLimiter) -> None:
    """Advance the connection's `next_request_at` to that of `rate_limiter`, for the job that takes over its slots."""
    next_request_at = rate_limiter.next_request_at
    Connection.objects.filter(id=connection_id, next_request_at__lt=next_request_at).update(
        next_request_at=next_request_at
    )
