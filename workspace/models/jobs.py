"""Background jobs, the concurrency that they hold, and the heartbeats of the workers that run them."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from workspace.models.connections import Connection
from workspace.models.projects import Project, Role
from workspace.models.users import User


class Job(models.Model):
    """One call of the handler registered for `kind`, with `payload` as its keyword arguments.

    A worker that claims the job sets `lease` and keeps `heartbeat_at` recent. Every write by a worker is conditional on
    its lease, so a worker that has lost the job cannot change it.
    """

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"
        PAUSED = "paused"

    ACTIVE = (State.QUEUED, State.RUNNING)
    STOPPED = (State.FAILED, State.CANCELLED, State.PAUSED)

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=50)
    queue = models.CharField(max_length=10)
    payload = models.JSONField(default=dict)
    title = models.TextField(blank=True, help_text="A job with no title is not listed.")
    result_url = models.TextField(blank=True, help_text="The page that shows its results.")
    required_role = models.PositiveSmallIntegerField(choices=Role, help_text="The minimum role to cancel or retry it.")
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    message = models.TextField(blank=True, help_text="Its current activity, its result, or its error message.")
    completed_count = models.PositiveIntegerField(default=0)
    total_count = models.PositiveIntegerField(default=0)
    initial_completed_count = models.PositiveIntegerField(default=0, help_text="Progress made by earlier attempts.")
    input_tokens = models.PositiveBigIntegerField(default=0)
    cached_input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(default=0)
    attempt = models.PositiveIntegerField(default=0)
    lost_worker_count = models.PositiveSmallIntegerField(default=0)
    cancel_requested = models.BooleanField(default=False)
    lease = models.UUIDField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["state", "queue"])]

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def is_stopped(self) -> bool:
        """Whether the job ended before completion, so that it can be retried."""
        return self.state in self.STOPPED

    @property
    def is_result_admin_only(self) -> bool:
        """Whether only an admin can open `result_url`."""
        return self.kind.endswith((".check", ".preview"))

    @property
    def elapsed(self) -> timedelta | None:
        """The running time of the latest attempt, or None before it starts."""
        if self.started_at is None:
            return None
        return (self.finished_at or timezone.now()) - self.started_at

    @property
    def time_left(self) -> timedelta | None:
        """The remaining time at the current attempt's rate of progress, or None if there is no rate yet."""
        elapsed = self.elapsed
        attempt_completed_count = self.completed_count - self.initial_completed_count
        remaining_count = self.total_count - self.completed_count
        if self.state != self.State.RUNNING or not elapsed or attempt_completed_count <= 0 or remaining_count <= 0:
            return None
        return elapsed * remaining_count / attempt_completed_count


class ConcurrencyAllocation(models.Model):
    """The part of a connection's concurrency that a job holds. It counts only while the job keeps `lease`."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="allocations")
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    lease = models.UUIDField(null=True)
    slot_count = models.PositiveSmallIntegerField(default=0)


class WorkerHeartbeat(models.Model):
    """The time at which a worker process last reported, and the queues that it serves."""

    name = models.CharField(max_length=300, unique=True)
    queues = models.JSONField()
    last_seen_at = models.DateTimeField()
