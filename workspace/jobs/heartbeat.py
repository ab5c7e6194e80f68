"""The heartbeat by which a worker process reports that it is alive."""

import os
import socket
from datetime import timedelta

from django.utils import timezone

from workspace.models import WorkerHeartbeat

HEARTBEAT_RETENTION = timedelta(days=1)


def record_heartbeat(queues: list[str]) -> None:
    """Record that this process is alive and serves `queues`. Its first heartbeat also deletes the expired ones."""
    now = timezone.now()
    _, is_first_heartbeat = WorkerHeartbeat.objects.update_or_create(
        name=f"{socket.gethostname()}, process {os.getpid()}", defaults={"queues": queues, "last_seen_at": now}
    )
    if is_first_heartbeat:
        WorkerHeartbeat.objects.filter(last_seen_at__lt=now - HEARTBEAT_RETENTION).delete()
