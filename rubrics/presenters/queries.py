"""Prepares the list of queries for its page."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rubrics.models import Query
from rubrics.selectors.items import get_items_by_rubric
from rubrics.selectors.queries import QUERY_STATE_LABELS


class QueryRow(NamedTuple):
    query: Query
    state_label: str
    item_count: int


class StateCount(NamedTuple):
    state: str
    label: str
    query_count: int


def build_query_rows(queries: Iterable[Any]) -> list[QueryRow]:
    """Build a table row for each of `queries`, which must be annotated with `state`."""
    queries = list(queries)
    items_by_rubric_id = get_items_by_rubric(query.rubric_id for query in queries)
    return [
        QueryRow(query, QUERY_STATE_LABELS[query.state], len(items_by_rubric_id[query.rubric_id])) for query in queries
    ]


def build_state_counts(counts_by_state: Mapping[str, int]) -> list[StateCount]:
    """Label the states that have at least one query."""
    return [
        StateCount(state, label, counts_by_state[state])
        for state, label in QUERY_STATE_LABELS.items()
        if counts_by_state[state]
    ]
