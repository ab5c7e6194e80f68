"""Base querysets of a project's responses."""

from django.db.models import QuerySet

from judging.models import Response
from workspace.models import Project


def get_responses(project: Project) -> QuerySet[Response]:
    """Return all responses of `project`, rollouts included, in ID order."""
    return Response.objects.filter(query__project=project).select_related("query").order_by("id")


def get_non_rollout_responses(project: Project) -> QuerySet[Response]:
    """Return the responses that rates may include. Rollouts are stored because they failed, so they bias a rate."""
    return get_responses(project).filter(rollout=False)


def get_judgeable_responses(project: Project, model: str = "") -> QuerySet[Response]:
    """Return the non-rollout responses whose query has a rubric: those from `model`, or all if it is empty."""
    responses = get_non_rollout_responses(project).exclude(query__rubric=None)
    return responses.filter(model=model) if model else responses
