"""The status of the job queues, the workers and the broker."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import Count, Min, Q
from django.utils import timezone

from workspace.models import Job, WorkerHeartbeat

HEARTBEAT_TIMEOUT = timedelta(seconds=30)
MAX_LISTED_WORKERS = 100
BROKER_TIMEOUT_SECONDS = 2


@dataclass(frozen=True)
class QueueStatus:
    name: str
    worker_count: int
    running_count: int
    queued_count: int
    oldest_queued_at: datetime | None


class WorkerStatus(NamedTuple):
    heartbeat: WorkerHeartbeat
    is_alive: bool


@dataclass(frozen=True)
class SiteHealth:
    database: str
    is_broker_available: bool | None
    """Whether Redis responds. None if the site uses no broker."""
    queues: list[QueueStatus]
    workers: list[WorkerStatus]


def get_live_workers() -> list[WorkerHeartbeat]:
    """Return the heartbeats that are more recent than `HEARTBEAT_TIMEOUT`."""
    return list(WorkerHeartbeat.objects.filter(last_seen_at__gt=timezone.now() - HEARTBEAT_TIMEOUT))


def get_site_health() -> SiteHealth:
    live_workers = get_live_workers()
    recent_heartbeats = WorkerHeartbeat.objects.order_by("-last_seen_at")[:MAX_LISTED_WORKERS]
    return SiteHealth(
        database="SQLite" if settings.EMBEDDED_DATABASE else "PostgreSQL",
        is_broker_available=_is_broker_available() if settings.REDIS_URL else None,
        queues=[_get_queue_status(queue, live_workers) for queue in settings.JOB_SLOTS],
        workers=[WorkerStatus(heartbeat, is_alive=heartbeat in live_workers) for heartbeat in recent_heartbeats],
    )


def _get_queue_status(queue: str, live_workers: list[WorkerHeartbeat]) -> QueueStatus:
    is_queued = Q(state=Job.State.QUEUED)
    job_statistics = Job.objects.filter(state__in=Job.ACTIVE, queue=queue).aggregate(
        running_count=Count("id", filter=~is_queued),
        queued_count=Count("id", filter=is_queued),
        oldest_queued_at=Min("created_at", filter=is_queued),
    )
    queue_workers = [worker for worker in live_workers if queue in worker.queues]
    return QueueStatus(name=queue, worker_count=len(queue_workers), **job_statistics)


def _is_broker_available() -> bool:
    # Imported here so that a site with no broker never loads the client.
    import redis

    try:
        client = redis.from_url(
            settings.REDIS_URL, socket_timeout=BROKER_TIMEOUT_SECONDS, socket_connect_timeout=BROKER_TIMEOUT_SECONDS
        )
        return bool(client.ping())
    except redis.RedisError:
        return False
