"""Reads of queries by the state of their rubrics."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Value, When

from rubrics.models import Hold, Item, Query, Rubric
from workspace.models import Project

QUERY_STATE_LABELS = {
    "missing": "No rubric",
    "draft": "Needs approval",
    "held": "Open defect",
    "calibrated": "Calibrated",
    "rejected": "Rejected",
}
FILTER_LOOKUPS = {"text": "text__icontains", "split": "split", "key": "key"}
APPROVAL_CONDITIONS = {
    "read": Q(rubric__status=Rubric.Status.APPROVED, rubric__decided_by__isnull=False, rubric__spot_check=None),
    "unread": Q(rubric__spot_check__isnull=False),
}
# A necessary condition for each state, which the database can evaluate from an index before it computes `state`.
_INDEXED_STATE_CONDITIONS = {
    "missing": Q(rubric=None),
    "draft": Q(rubric__status=Rubric.Status.DRAFT),
    "held": Q(rubric__isnull=False),
    "calibrated": Q(rubric__status=Rubric.Status.APPROVED),
    "rejected": Q(rubric__status=Rubric.Status.REJECTED),
}


def get_queries_with_state(project: Project) -> QuerySet[Any]:
    """Return the queries of `project` in ID order, annotated with `state`, a key of QUERY_STATE_LABELS."""
    open_holds = Hold.objects.filter(query=OuterRef("id"), released=False)
    state = Case(
        When(rubric=None, then=Value("missing")),
        When(Exists(open_holds), then=Value("held")),
        When(rubric__status=Rubric.Status.APPROVED, then=Value("calibrated")),
        default="rubric__status",
    )
    return project.queries.annotate(state=state).order_by("id")


def get_queries_in_states(project: Project, *states: str) -> QuerySet[Query]:
    indexed_condition = Q()
    for state in states:
        indexed_condition |= _INDEXED_STATE_CONDITIONS[state]
    return get_queries_with_state(project).filter(indexed_condition, state__in=states)


def count_queries_by_state(project: Project) -> dict[str, int]:
    """Count the queries of `project` in each state, including states with none."""
    counts = get_queries_with_state(project).order_by().values_list("state").annotate(Count("id"))
    return dict.fromkeys(QUERY_STATE_LABELS, 0) | dict(counts)


def get_queries_with_items(project: Project, items: QuerySet[Item]) -> QuerySet[Query]:
    """Return the queries whose current rubric contains one of `items`."""
    return project.queries.filter(rubric__in=items.values("rubric")).order_by("id")


def filter_queries(project: Project, filters: Mapping[str, str]) -> QuerySet[Any]:
    """Return the queries, annotated with `state`, that match all `filters`.

    The optional keys are `state`, `approval`, `criterion` and those of FILTER_LOOKUPS. Other keys are ignored.
    """
    if "state" in filters:
        queries = get_queries_in_states(project, filters["state"])
    else:
        queries = get_queries_with_state(project)
    approval_condition = APPROVAL_CONDITIONS.get(filters.get("approval", ""), Q())
    lookups = {lookup: filters[name] for name, lookup in FILTER_LOOKUPS.items() if name in filters}
    queries = queries.filter(approval_condition, **lookups)
    if "criterion" in filters:
        matching_items = Item.objects.filter(rubric=OuterRef("rubric"), criterion=filters["criterion"])
        queries = queries.filter(Exists(matching_items))
    return queries


def get_next_draft_query_id(project: Project, query: Query) -> int | None:
    """Return the ID of the first query after `query` that has a draft rubric, wrapping around at the end."""
    draft_ids = get_queries_in_states(project, "draft").exclude(id=query.id).values_list("id", flat=True)
    return draft_ids.filter(id__gt=query.id).first() or draft_ids.first()
