"""The worker that runs jobs. The embedded worker polls the job table, and the Celery worker is woken by messages."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError, close_old_connections, connection

from apter.errors import ApterError, BudgetExceededError
from apter.text import replace_nul_characters
from workspace.db.sqlite import truncate_wal
from workspace.jobs.context import JobContext, JobInterrupted
from workspace.jobs.heartbeat import record_heartbeat
from workspace.jobs.queue import claim_job, finish_job, recover_abandoned_jobs, renew_leases
from workspace.jobs.registry import JOB_KINDS
from workspace.jobs.signals import job_finished
from workspace.models import Job

POLL_INTERVAL_SECONDS = 0.2
MAINTENANCE_INTERVAL_SECONDS = 1
HEARTBEAT_INTERVAL_SECONDS = 10
STOP_TIMEOUT_SECONDS = 5
STOP_POLL_INTERVAL_SECONDS = 0.05
MAX_UNEXPECTED_ERROR_LENGTH = 500

logger = logging.getLogger(__name__)
event_logger = logging.getLogger("apter.events")


class JobOutcome(NamedTuple):
    state: str
    message: str


class Worker:
    """Runs the jobs of `queues`, at most `settings.JOB_SLOTS[queue]` at a time for each. Set `stop_event` to stop."""

    def __init__(self, queues: list[str]) -> None:
        self.slot_counts = {queue: settings.JOB_SLOTS[queue] for queue in queues}
        self.stop_event = threading.Event()
        self._free_slots = {queue: threading.Semaphore(count) for queue, count in self.slot_counts.items()}
        self._leases: set[uuid.UUID | None] = set()

    def drain_queue(self, queue: str) -> None:
        """Run the jobs of `queue` one after another until it is empty. Return at once if all its slots are in use."""
        if not self._free_slots[queue].acquire(blocking=False):
            return
        try:
            while not self.stop_event.is_set():
                job = claim_job(queue)
                if job is None:
                    break
                self._process_job(job)
        except (OperationalError, InterfaceError) as error:
            logger.warning("The database is unavailable. The job will be requeued when its lease expires: %s", error)
            connection.close()
        finally:
            self._free_slots[queue].release()

    def run_maintenance_loop(
        self, wake_queue: Callable[[str], object], interval_seconds: float = MAINTENANCE_INTERVAL_SECONDS
    ) -> None:
        """Renew leases, recover abandoned jobs and record heartbeats until the worker stops.

        Every `interval_seconds`, `wake_queue` is called with the name of each queue that has a queued job.
        """
        last_maintenance_at = 0.0
        last_heartbeat_at = 0.0
        while not self.stop_event.wait(interval_seconds):
            try:
                if time.monotonic() - last_maintenance_at >= MAINTENANCE_INTERVAL_SECONDS:
                    last_maintenance_at = time.monotonic()
                    close_old_connections()
                    renew_leases(list(self._leases))
                    recover_abandoned_jobs()
                if time.monotonic() - last_heartbeat_at >= HEARTBEAT_INTERVAL_SECONDS:
                    last_heartbeat_at = time.monotonic()
                    record_heartbeat(list(self.slot_counts))
                    truncate_wal()
                queued_jobs = Job.objects.filter(state=Job.State.QUEUED, queue__in=self.slot_counts)
                for queue in queued_jobs.values_list("queue", flat=True).distinct():
                    wake_queue(queue)
            except Exception as error:
                logger.warning("The worker cannot reach its database or broker: %s", error)

    def run_polling_loop(self) -> None:
        """Run as the embedded worker, with one thread for each slot, until the worker stops.

        Then wait up to `STOP_TIMEOUT_SECONDS` for the running jobs to return to the queue.
        """
        wake_events = {queue: threading.Event() for queue in self.slot_counts}
        for queue, slot_count in self.slot_counts.items():
            for _ in range(slot_count):
                threading.Thread(target=self._run_slot, args=[queue, wake_events[queue]], daemon=True).start()
        self.run_maintenance_loop(lambda queue: wake_events[queue].set(), interval_seconds=POLL_INTERVAL_SECONDS)
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        while self._leases and time.monotonic() < deadline:
            time.sleep(STOP_POLL_INTERVAL_SECONDS)

    def _run_slot(self, queue: str, wake_event: threading.Event) -> None:
        """Drain `queue` each time that `wake_event` is set. Never returns."""
        while wake_event.wait():
            wake_event.clear()
            close_old_connections()
            with suppress(DatabaseError):
                self.drain_queue(queue)

    def _process_job(self, job: Job) -> None:
        """Run the claimed `job` and store its outcome. The maintenance loop renews its lease meanwhile."""
        self._leases.add(job.lease)
        try:
            outcome = self._run_handler(job)
            finish_job(job, outcome.state, outcome.message)
            _log_outcome(job, outcome)
            job_finished.send(sender=Job, job=job)
        finally:
            self._leases.discard(job.lease)

    def _run_handler(self, job: Job) -> JobOutcome:
        """Call the handler of `job`, and convert its result or exception into an outcome."""
        try:
            context = JobContext(job, self.stop_event)
            with closing(context.model_clients):
                context.set_message("Starting.")
                message = JOB_KINDS[job.kind].handler(context, **job.payload)
                return JobOutcome(Job.State.DONE, message)
        except JobInterrupted as interruption:
            return JobOutcome(interruption.state, interruption.message)
        except BudgetExceededError as error:
            message = f"{error} Its work so far is kept. An admin can raise the cap under Models; then retry."
            return JobOutcome(Job.State.FAILED, message)
        except ApterError as error:
            return JobOutcome(Job.State.FAILED, replace_nul_characters(str(error)))
        except (OperationalError, InterfaceError):
            # The outcome cannot be stored without a database. The job is requeued when its lease expires.
            raise
        except Exception as error:
            logger.exception("Job %s (%s) failed", job.id, job.kind)
            message = f"Unexpected {type(error).__name__}: {error}"[:MAX_UNEXPECTED_ERROR_LENGTH]
            return JobOutcome(Job.State.FAILED, replace_nul_characters(message))


def _log_outcome(job: Job, outcome: JobOutcome) -> None:
    elapsed = job.elapsed
    details = {
        "job": job.id,
        "kind": job.kind,
        "project": job.project.slug,
        "attempt": job.attempt,
        "state": outcome.state,
        "seconds": None if elapsed is None else elapsed.total_seconds(),
    }
    event_logger.info("job", extra=details)
