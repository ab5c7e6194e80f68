"""The review queue's settings, and the sub-domains that route tasks to reviewers."""

from annotation.models import Assignment, ReviewQueue
from criteria.selectors.framework import get_latest_release
from workspace.models import Project, User


def get_review_queue(project: Project) -> ReviewQueue:
    """Return the queue of `project`, or an unsaved one with the default settings."""
    return ReviewQueue.objects.filter(project=project).first() or ReviewQueue(project=project)


def get_subdomains_by_criterion(project: Project) -> dict[str, str]:
    """Map each criterion ID in the latest release to its sub-domain, or to its domain if it has no sub-domain."""
    release = get_latest_release(project)
    criteria = release.snapshot if release else []
    return {criterion["id"]: criterion.get("subdomain") or criterion.get("domain", "") for criterion in criteria}


def get_subdomain_names(project: Project) -> list[str]:
    """Return the sorted names of the sub-domains that can be assigned to a reviewer."""
    subdomains = set(get_subdomains_by_criterion(project).values())
    return sorted(subdomains - {""})


def get_assigned_subdomains(project: Project, user: User) -> list[str] | None:
    """Return the sub-domains that `user` reviews, or None for all. Every user reviews the empty sub-domain."""
    assignment = Assignment.objects.filter(membership__project=project, membership__user=user).first()
    return [*assignment.subdomains, ""] if assignment else None
