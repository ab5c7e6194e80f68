"""The object through which a job handler reports progress and learns that it must stop."""

import threading
import time

from workspace.jobs.model_clients import ModelClientPool
from workspace.models import Job

REPORT_INTERVAL_SECONDS = 0.5


class JobInterrupted(BaseException):
    """Stops a handler and moves its job to `state`. It is a `BaseException` so that `except Exception` lets it pass."""

    def __init__(self, state: str, message: str = "") -> None:
        self.state = state
        self.message = message


class JobContext:
    """The first argument of every job handler.

    Any method may raise `JobInterrupted`: when the job is cancelled, its lease is lost or the worker is stopping.
    """

    def __init__(self, job: Job, stop_event: threading.Event) -> None:
        self.job = job
        self.project = job.project
        self.user = job.created_by
        self.model_clients = ModelClientPool(job, self.send_heartbeat)
        self._stop_event = stop_event
        self._reported_at = 0.0

    def start_progress(self, total_count: int, message: str, completed_count: int = 0) -> None:
        """Start counting `total_count` items, of which earlier attempts have completed `completed_count`."""
        self.job.total_count = total_count
        self.job.completed_count = completed_count
        self.job.initial_completed_count = completed_count
        self.set_message(message)

    def set_message(self, message: str) -> None:
        """Show `message` to users as the job's current activity."""
        self.job.message = message
        self._report_progress()

    def advance_progress(self, amount: int = 1) -> None:
        """Count `amount` more items as completed."""
        self.job.completed_count += amount
        self.send_heartbeat()

    def skip_completed_item(self) -> None:
        """Count one item that an earlier attempt completed, without affecting the estimate of the time left."""
        self.job.initial_completed_count += 1
        self.advance_progress()

    def send_heartbeat(self) -> None:
        """Store the progress and check for interruption, at most once in `REPORT_INTERVAL_SECONDS`."""
        if time.monotonic() - self._reported_at >= REPORT_INTERVAL_SECONDS:
            self._report_progress()

    def _report_progress(self) -> None:
        """Store the job's progress and usage, or raise `JobInterrupted` if it must stop."""
        job = self.job
        self._reported_at = time.monotonic()
        changes: dict[str, object] = {
            "completed_count": job.completed_count,
            "total_count": job.total_count,
            "initial_completed_count": job.initial_completed_count,
            "message": job.message,
        }
        if job.completed_count > job.initial_completed_count:
            # A job that makes progress is not the cause of its workers' crashes.
            changes["lost_worker_count"] = 0
        updated_count = Job.objects.filter(id=job.id, lease=job.lease, cancel_requested=False).update(**changes)
        if not updated_count:
            raise JobInterrupted(Job.State.CANCELLED)
        if self._stop_event.is_set():
            raise JobInterrupted(Job.State.QUEUED)
        self.model_clients.sync_with_database()
