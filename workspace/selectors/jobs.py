"""Queries for jobs."""

from collections.abc import Collection

from django.db.models import QuerySet

from workspace.models import Job, Project

MAX_OPEN_JOBS = 5


def get_listed_jobs(project: Project) -> QuerySet[Job]:
    """Return the jobs of `project` that users see, which are those with a title, newest first."""
    return project.jobs.exclude(title="").select_related("created_by").order_by("-id")


def get_active_or_failed_jobs(project: Project, kinds: Collection[str]) -> list[Job]:
    """Return the latest listed job of `kinds` if it failed, followed by up to `MAX_OPEN_JOBS` active ones."""
    jobs = get_listed_jobs(project).filter(kind__in=kinds)
    failed_jobs = [job for job in jobs[:1] if job.state == Job.State.FAILED]
    active_jobs = jobs.filter(state__in=Job.ACTIVE)[:MAX_OPEN_JOBS]
    return [*failed_jobs, *active_jobs]
