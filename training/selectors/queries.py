"""The queries that a run trains on, and those that an evaluation uses."""

from typing import Any

from django.db.models import Q, QuerySet

from rubrics.models import Query
from rubrics.selectors.queries import get_queries_in_states, get_queries_with_state
from workspace.models import Project


def get_trainable_queries(project: Project, include_uncalibrated: bool = False) -> QuerySet[Query]:
    """Return the queries of the train split that have a calibrated rubric.

    With `include_uncalibrated`, exclude only the queries that have an open defect. The taxonomy reward needs no rubric.
    """
    states = ["calibrated"]
    if include_uncalibrated:
        states += ["missing", "draft", "rejected"]
    return get_queries_in_states(project, *states).filter(split="train")


def get_held_out_queries(project: Project, split: str = "") -> QuerySet[Any]:
    """Return the scorable queries of `split`, annotated with `state`. An empty `split` means validation and test.

    A query is scorable if it has a calibrated rubric or a reference answer.
    """
    is_scorable = Q(state="calibrated") | ~Q(reference="")
    queries = get_queries_with_state(project).exclude(split="train").filter(is_scorable)
    return queries.filter(split=split) if split else queries
