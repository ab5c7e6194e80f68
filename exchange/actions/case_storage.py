"""Stores a batch of cases in a project. Storing the same batch again changes nothing."""

from collections import defaultdict
from typing import Any

from django.db import transaction

from apter import cases
from apter.cases import Case
from apter.errors import InvalidInputError
from exchange.actions.import_counts import ImportCounts
from exchange.actions.verdict_storage import ResolvedVerdict, store_judge_verdicts, store_reviewer_verdicts
from exchange.selectors.conflicts import find_conflicts
from judging.models import Response
from judging.taxonomy.actions.classification import assign_checklists
from rubrics.actions.approval import set_imported_status
from rubrics.actions.checklists import ensure_checklists
from rubrics.actions.versions import NewRubricVersion, add_rubric_versions, compute_item_digest
from rubrics.models import Item, ItemVersion, Query, Rubric
from workspace.actions.projects import lock_project
from workspace.db import bulk
from workspace.models import Project, User

UPDATABLE_RESPONSE_FIELDS = frozenset({"model", "rollout", "cut_off", "correct"})

ItemVersionIds = dict[str, dict[str, int]]
"""The IDs of item versions, by the file's IDs of the case and of the item."""
Responses = dict[tuple[str, str], Response]
"""Stored responses, by the file's IDs of the case and of the response."""


@transaction.atomic
def store_case_batch(project: Project, batch: list[Case], counts: ImportCounts, *, actor: User | None) -> None:
    """Store the queries, rubrics, responses and verdicts of `batch` in `project`, and add to `counts`."""
    lock_project(project)
    # Another import may have stored the same IDs since the file was validated.
    for error_message in find_conflicts(project, batch).errors_by_case_id.values():
        raise InvalidInputError(error_message)
    existing_queries = list(project.queries.filter(key__in=[case.id for case in batch]).select_for_update(no_key=True))
    existing_query_ids = [query.id for query in existing_queries]

    queries = _store_queries(project, batch, existing_queries, counts)
    new_versions = _reconcile_rubrics(batch, queries, existing_query_ids, counts)
    counts["replaced"] += len([version for version in new_versions if version.query.rubric_id is not None])
    counts["rubric"] += len(add_rubric_versions(project, new_versions, Rubric.Origin.IMPORTED, actor=actor))
    ensure_checklists(project, [NewRubricVersion(queries[case.id], case.modes) for case in batch if case.modes])
    item_version_ids = _get_item_version_ids(batch, queries, new_versions)
    responses = _store_responses(project, batch, queries, existing_query_ids, counts)

    verdicts = _resolve_verdicts(batch, responses, item_version_ids)
    judge_verdicts = [resolved for resolved in verdicts if resolved.verdict.judge]
    reviewer_verdicts = [resolved for resolved in verdicts if resolved.verdict.reviewer]
    store_judge_verdicts(project, judge_verdicts, existing_query_ids, counts)
    store_reviewer_verdicts(reviewer_verdicts, existing_query_ids, counts)


def _store_queries(
    project: Project, batch: list[Case], existing_queries: list[Query], counts: ImportCounts
) -> dict[str, Query]:
    """Create or update the query of each case in `batch`, and return them all by the case's ID."""
    queries = {query.key: query for query in existing_queries}
    new_queries = []
    for case in batch:
        query = queries.get(case.id)
        if query is None:
            query = Query(project=project, key=case.id, prompt=case.messages, text=case.question)
            new_queries.append(query)
        old_values = (query.reference, query.split, query.extra)
        query.reference = case.reference or query.reference
        if "split" in case.model_fields_set:
            query.split = case.split
        query.extra = query.extra | (case.model_extra or {})
        if query.id and old_values != (query.reference, query.split, query.extra):
            query.save()
            counts["updated"] += 1
    bulk.create_objects(new_queries)
    counts["query"] += len(new_queries)
    return queries | {query.key: query for query in new_queries}


def _reconcile_rubrics(
    batch: list[Case], queries: dict[str, Query], existing_query_ids: list[int], counts: ImportCounts
) -> list[NewRubricVersion]:
    """Return the rubrics of `batch` that are new for their query, and update the status of those that are current.

    A rubric that the query has had before is not restored, so an old file cannot undo an expert's edit.
    """
    histories = _load_rubric_histories(existing_query_ids)
    current_rubrics = Rubric.objects.in_bulk(query.rubric_id for query in queries.values() if query.rubric_id)
    new_versions = []
    for case in batch:
        if not case.rubric:
            continue
        query = queries[case.id]
        items_by_rubric_id = histories[query.id]
        current_rubric = current_rubrics.get(query.rubric_id)
        if not current_rubric or case.rubric not in items_by_rubric_id.values():
            fields = {"status": case.status, "findings": [finding.model_dump() for finding in case.findings]}
            new_versions.append(NewRubricVersion(query, case.rubric, fields))
        elif case.rubric != items_by_rubric_id[current_rubric.id]:
            counts["kept"] += 1
        elif "status" in case.model_fields_set and case.status != current_rubric.status:
            is_updated = set_imported_status(current_rubric, case.status)
            counts["updated" if is_updated else "kept"] += 1
    return new_versions


def _load_rubric_histories(query_ids: list[int]) -> dict[int, dict[int, list[cases.Item]]]:
    """Load the items of every rubric version of `query_ids`, by query ID and rubric ID."""
    histories: dict[int, dict[int, list[cases.Item]]] = defaultdict(lambda: defaultdict(list))
    for item in Item.objects.filter(rubric__query__in=query_ids, rubric__number__isnull=False):
        histories[item.item_version.query_id][item.rubric_id].append(item.to_case_item())
    return histories


def _get_item_version_ids(
    batch: list[Case], queries: dict[str, Query], stored_versions: list[NewRubricVersion]
) -> ItemVersionIds:
    """Return the item versions for `batch`. Those of `stored_versions` are known, and the others are looked up."""
    item_version_ids: ItemVersionIds = {}
    for version in stored_versions:
        item_ids = [item.id for item in version.items]
        item_version_ids[version.query.key] = dict(zip(item_ids, version.item_version_ids, strict=True))

    remaining_cases = {
        queries[case.id].id: case for case in batch if case.modes or (case.rubric and case.id not in item_version_ids)
    }
    rows = ItemVersion.objects.filter(query__in=remaining_cases).values_list("query", "digest", "id")
    ids_by_digest = {(query_id, digest): item_version_id for query_id, digest, item_version_id in rows}
    for query_id, case in remaining_cases.items():
        item_version_ids[case.id] = {
            item.id: ids_by_digest[query_id, compute_item_digest(item)] for item in case.rubric + case.modes
        }
    return item_version_ids


def _store_responses(
    project: Project, batch: list[Case], queries: dict[str, Query], existing_query_ids: list[int], counts: ImportCounts
) -> Responses:
    """Create or update the responses of `batch`, and give a checklist to those with verdicts on taxonomy modes."""
    stored_responses = Response.objects.filter(query__in=existing_query_ids).defer("text")
    existing_responses = {(response.query_id, response.key): response for response in stored_responses}
    responses: Responses = {}
    checked_modes = []
    for case in batch:
        query = queries[case.id]
        for file_response in case.responses:
            response = existing_responses.get((query.id, file_response.id))
            if response is None:
                fields = _get_response_fields(file_response, stored_extra={})
                response = Response(query_id=query.id, key=file_response.id, text=file_response.text, **fields)
            else:
                _update_response(response, file_response, counts)
            modes = [] if response.checklist_id else case.get_checked_modes(file_response)
            if modes:
                response.query = query
                checked_modes.append((response, modes))
            responses[case.id, file_response.id] = response
    new_responses = [response for response in responses.values() if not response.id]
    bulk.create_objects(new_responses)
    counts["response"] += len(new_responses)
    # A response is hashable only once it has its ID.
    assign_checklists(project, dict(checked_modes))
    return responses


def _update_response(response: Response, file_response: cases.Response, counts: ImportCounts) -> None:
    fields = _get_response_fields(file_response, response.extra)
    if any(getattr(response, name) != value for name, value in fields.items()):
        counts["updated"] += Response.objects.filter(id=response.id).update(**fields)


def _get_response_fields(file_response: cases.Response, stored_extra: dict[str, Any]) -> dict[str, Any]:
    """Return the model fields that `file_response` states, with its extra keys merged into `stored_extra`."""
    explicit_names = file_response.model_fields_set & UPDATABLE_RESPONSE_FIELDS
    fields = {name: getattr(file_response, name) for name in explicit_names}
    fields["extra"] = stored_extra | (file_response.model_extra or {})
    return fields


def _resolve_verdicts(
    batch: list[Case], responses: Responses, item_version_ids: ItemVersionIds
) -> list[ResolvedVerdict]:
    resolved_verdicts = []
    for case in batch:
        for file_response in case.responses:
            response = responses[case.id, file_response.id]
            for verdict in file_response.verdicts:
                resolved_verdicts.append(ResolvedVerdict(verdict, response, item_version_ids[case.id][verdict.item]))
    return resolved_verdicts
