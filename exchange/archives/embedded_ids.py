"""The columns that hold IDs without being foreign keys, and how an imported project's new IDs get into them."""

import re
import uuid
from collections.abc import Callable
from typing import Any

from django.db.models import Model

from annotation.models import CandidateJudge, Task
from judging.models import Judge, Response, VerdictVisibilityBlock
from rubrics.models import Generation, ItemVersion, Query, Rubric
from training.models import Repair, Run, RunPreflight, SftSample, Snapshot, Step
from workspace.models import Connection

IdMapper = Callable[[type[Model], int], int]
"""Takes a model and an ID from the archive. Returns the new ID, or 0 if the archive has no such row."""
ValueMapper = Callable[[Any, IdMapper], Any]


def map_connection_ids(ids_by_name: dict[str, int], map_id: IdMapper) -> dict[str, int]:
    return {name: map_id(Connection, connection_id) for name, connection_id in ids_by_name.items()}


def _build_list_mapper(model: type[Model]) -> ValueMapper:
    """Build the mapper for a list of IDs of `model`."""
    return lambda ids, map_id: [map_id(model, row_id) for row_id in ids]


def _map_tuning_keys(keys: list[list[int]], map_id: IdMapper) -> list[list[int]]:
    return [[map_id(Response, response_id), map_id(ItemVersion, version_id)] for response_id, version_id in keys]


def _map_block_reason(reason: str, map_id: IdMapper) -> str:
    """Replace the task's ID in a `reason` such as `task-12`."""
    return re.sub(r"\d+", lambda match: str(map_id(Task, int(match[0]))), reason)


def _map_preflight_findings(findings: list[dict[str, Any]], map_id: IdMapper) -> list[dict[str, Any]]:
    return [finding | {"queries": [map_id(Query, query_id) for query_id in finding["queries"]]} for finding in findings]


def _map_failure_counts(rows: list[list[Any]], map_id: IdMapper) -> list[list[Any]]:
    return [[criterion, map_id(Rubric, rubric_id), *counts] for criterion, rubric_id, *counts in rows]


def _generate_uuid(archived_uuid: str, map_id: IdMapper) -> str:
    """Generate a new UUID, since it names files that a copy must not share with its original."""
    return str(uuid.uuid4())


EMBEDDED_ID_MAPPERS: dict[object, ValueMapper] = {
    CandidateJudge._meta.get_field("member_ids"): _build_list_mapper(Judge),
    Generation._meta.get_field("connection_ids_by_role"): map_connection_ids,
    Judge._meta.get_field("member_ids"): _build_list_mapper(Judge),
    Judge._meta.get_field("tuned_on"): _map_tuning_keys,
    Repair._meta.get_field("sft_sample_ids"): _build_list_mapper(SftSample),
    Run._meta.get_field("uuid"): _generate_uuid,
    RunPreflight._meta.get_field("findings"): _map_preflight_findings,
    RunPreflight._meta.get_field("rubric_ids"): _build_list_mapper(Rubric),
    Snapshot._meta.get_field("uuid"): _generate_uuid,
    Step._meta.get_field("failure_counts"): _map_failure_counts,
    VerdictVisibilityBlock._meta.get_field("reason"): _map_block_reason,
}
"""By model field, so that a renamed field fails when this module is imported."""
