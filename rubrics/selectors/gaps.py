"""Reads of the gaps between the framework and the queries, as the router found them."""

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from criteria.models import Node
from criteria.selectors.framework import get_released_criteria
from rubrics.models import Generation, GenerationTask, Query, Route
from workspace.models import Project


def get_unmatched_queries(project: Project) -> QuerySet[Query]:
    """Return the queries for which the router's latest attempt found no criterion."""
    ever_unmatched_ids = GenerationTask.objects.filter(no_matching_criterion=True).values("query")
    finished_tasks = GenerationTask.objects.filter(
        query=OuterRef("id"), finished=True, generation__kind=Generation.Kind.WRITE
    )
    latest_result = Subquery(finished_tasks.order_by("-id").values("no_matching_criterion")[:1])
    queries = project.queries.filter(id__in=ever_unmatched_ids)
    return queries.alias(is_unmatched=latest_result).filter(is_unmatched=True).order_by("id")


def get_unrouted_criteria(project: Project) -> QuerySet[Node]:
    """Return the criteria of the latest release that the router has never selected."""
    routes = Route.objects.filter(task__generation__project=project, criterion=OuterRef("code"))
    released_codes = list(get_released_criteria(project))
    return project.nodes.filter(~Exists(routes), code__in=released_codes).order_by("code")


def count_routed_queries(project: Project, code: str | None = None) -> int:
    """Count the queries that were routed to the criterion `code`, or to any criterion if it is None."""
    routes = Route.objects.filter(task__generation__project=project)
    if code is not None:
        routes = routes.filter(criterion=code)
    return routes.values("task__query").distinct().count()
