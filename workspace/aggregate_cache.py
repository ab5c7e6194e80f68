"""Aggregates over a whole project. For a large project a job computes them, so that no page waits for them."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any, Generic, TypeVar, get_type_hints

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone
from pydantic import TypeAdapter

from workspace.db.bulk import refresh_planner_statistics
from workspace.jobs.queue import enqueue_job
from workspace.jobs.signals import job_finished
from workspace.models import AggregateCacheEntry, Job, Project

REFRESH_JOB_KIND = "workspace.refresh"
LARGE_PROJECT_MIN_ROWS = 5_000
"""A project is large once one of `PROJECT_SIZE_QUERYSETS` has this many rows."""
MIN_TIME_TO_LIVE = timedelta(seconds=15)
TIME_TO_LIVE_FACTOR = 20
"""An entry lives this many times as long as it took to compute, which bounds the load on the workers."""
REFRESH_TIMEOUT = TIME_TO_LIVE_FACTOR * MIN_TIME_TO_LIVE
"""How long a queued refresh may take before a read queues another."""
MIN_GROUP_SIZE = 30
"""The smallest group of responses or items whose rate does not reveal one hidden verdict."""
PROJECT_SIZE_QUERYSETS: list[Callable[[Project], QuerySet[Any]]] = []
"""Functions that return the rows by which a project's size is measured. Other apps append to this list."""

T = TypeVar("T")
_AGGREGATES: dict[str, "CachedAggregate[Any]"] = {}


class CachedAggregate(Generic[T]):
    """Decorator that caches the result of `compute(project, argument, hidden_response_ids)` for large projects.

    `argument` is one string, such as a model's name. The cache key is `compute`'s module and name, and the result is
    stored as JSON by its return annotation. Define aggregates in `APP/selectors/aggregates.py`, which workers import.

    All members share a cached result, so it also counts the hidden responses. Assign `suppress_small_groups` a
    function that removes the parts of the result from which a hidden verdict could be inferred.
    """

    def __init__(self, compute: Callable[[Project, str, Sequence[int]], T]) -> None:
        self._compute = compute
        self.name = f"{compute.__module__}.{compute.__name__}"
        self.suppress_small_groups: Callable[[T], T] = lambda value: value
        _AGGREGATES[self.name] = self

    def __call__(self, project: Project, argument: str = "", hidden: Sequence[int] = ()) -> T:
        """Return the aggregate for a user from whom the responses with the IDs in `hidden` are hidden."""
        if not project.is_large:
            return self._compute(project, argument, hidden)
        entry = self._get_entry(project, argument)
        project.aggregates_computed_at = min(entry.computed_at, project.aggregates_computed_at or entry.computed_at)
        value = self._result_adapter.validate_json(entry.value)
        return self.suppress_small_groups(value) if hidden else value

    def refresh_entry(self, project: Project, argument: str) -> AggregateCacheEntry:
        """Compute the aggregate of `project` for `argument`, and store it."""
        started_at = timezone.now()
        value = self._compute(project, argument, ())
        serialized_value = self._result_adapter.dump_json(value).decode()
        finished_at = timezone.now()
        time_to_live = max(MIN_TIME_TO_LIVE, TIME_TO_LIVE_FACTOR * (finished_at - started_at))
        entry, _ = AggregateCacheEntry.objects.update_or_create(
            project=project,
            name=self.name,
            argument=argument,
            defaults={"value": serialized_value, "computed_at": started_at, "expires_at": finished_at + time_to_live},
        )
        return entry

    def _get_entry(self, project: Project, argument: str) -> AggregateCacheEntry:
        """Return the cache entry. A missing one is computed now; an expired one is returned, and a refresh queued."""
        entry = AggregateCacheEntry.objects.filter(project=project, name=self.name, argument=argument).first()
        if entry is None:
            return self.refresh_entry(project, argument)
        if entry.expires_at < timezone.now():
            AggregateCacheEntry.objects.filter(id=entry.id).update(expires_at=timezone.now() + REFRESH_TIMEOUT)
            enqueue_job(project, REFRESH_JOB_KIND, {"name": self.name, "argument": argument}, actor=None)
        return entry

    @cached_property
    def _result_adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(get_type_hints(self._compute)["return"])


def schedule_aggregate_refresh(project: Project) -> None:
    """Queue a refresh of all aggregates if `project` is large or has become large. Call this after a bulk write."""
    if project.is_large or _has_reached_large_size(project):
        enqueue_job(project, REFRESH_JOB_KIND, {}, actor=None, even_if_running=True)


def refresh_aggregates(project: Project, name: str, argument: str, heartbeat: Callable[[], object]) -> None:
    """Recompute the aggregate `name` for `argument`, or all aggregates of `project` if `name` is empty or unknown.

    A name is unknown if its function was renamed after the job was queued. `heartbeat` is called between aggregates.
    """
    if name in _AGGREGATES:
        _AGGREGATES[name].refresh_entry(project, argument)
    else:
        _refresh_all_aggregates(project, heartbeat)
    project.jobs.filter(kind=REFRESH_JOB_KIND, state=Job.State.DONE).delete()


@receiver(job_finished)
def on_job_finished(job: Job, **kwargs: object) -> None:
    """Queue a refresh after a listed job, which may have written many rows."""
    if job.title:
        schedule_aggregate_refresh(job.project)


def _has_reached_large_size(project: Project) -> bool:
    # Probing for one row at the threshold is cheaper than counting all rows.
    threshold_slice = slice(LARGE_PROJECT_MIN_ROWS - 1, LARGE_PROJECT_MIN_ROWS)
    return any(get_rows(project)[threshold_slice].exists() for get_rows in PROJECT_SIZE_QUERYSETS)


def _refresh_all_aggregates(project: Project, heartbeat: Callable[[], object]) -> None:
    """Expire all entries of `project`, recompute those that take no argument, and mark the project as large."""
    refresh_planner_statistics()
    AggregateCacheEntry.objects.filter(project=project).update(expires_at=timezone.now())
    for aggregate in _AGGREGATES.values():
        aggregate.refresh_entry(project, "")
        heartbeat()
    Project.objects.filter(id=project.id).update(is_large=True)
