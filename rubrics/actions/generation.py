"""Queues jobs that generate rubrics, link their items to criteria, or update them to a release."""

from django.db import transaction
from django.db.models import QuerySet

from apter.errors import InvalidInputError
from apter.text import format_count
from criteria.models import Release
from criteria.selectors.framework import get_latest_release
from rubrics.actions.approval import set_rubric_status
from rubrics.models import Generation, GenerationTask, Query, Rubric, SpotCheck, SpotCheckEntry
from rubrics.selectors.generation import (
    GenerationSetup,
    get_current_instructions,
    get_items_to_revise,
    require_default_setup,
    require_latest_release,
)
from rubrics.selectors.holds import get_reviewer_feedback, get_unresolved_rubric_holds
from rubrics.selectors.queries import get_queries_with_items
from workspace.actions.audit import record_audit_entry
from workspace.actions.connections import set_default_connection
from workspace.actions.projects import lock_project
from workspace.jobs.queue import enqueue_job
from workspace.models import Job, Project, User

GENERATION_JOB_KIND = "rubrics.generate"
JOB_TITLES = {
    Generation.Kind.WRITE: "Generate {}",
    Generation.Kind.LINK: "Link the items of {}",
    Generation.Kind.REFRESH: "Update items in {}",
}


@transaction.atomic
def start_generation(
    project: Project,
    queries: QuerySet[Query],
    setup: GenerationSetup,
    note: str = "",
    kind: Generation.Kind = Generation.Kind.WRITE,
    *,
    actor: User | None,
) -> Job:
    """Queue a generation of `kind` for `queries`, and return its job. The models receive `note` as feedback.

    Queries that an active job with the same kind, note and release has yet to finish are skipped.
    """
    lock_project(project)
    release = require_latest_release(project) if setup.config.method == "framework" else get_latest_release(project)
    rubric_ids_by_query_id = _select_queries(project, queries, kind, note, release)
    if not note:
        _require_no_open_spot_check(project, set(rubric_ids_by_query_id.values()))

    generation = project.generations.create(
        kind=kind,
        release=release,
        connection_ids_by_role={role: connection.id for role, connection in setup.connections_by_role.items()},
        config=setup.config.model_dump(),
        note=note,
        reviewer_feedback=get_reviewer_feedback(project),
    )
    instructions = get_current_instructions(project).values()
    generation.instructions.set(instruction for instruction in instructions if instruction.text)
    tasks = [
        GenerationTask(generation=generation, query_id=query_id, replaces_id=rubric_id)
        for query_id, rubric_id in rubric_ids_by_query_id.items()
    ]
    GenerationTask.objects.bulk_create(tasks, batch_size=1000)

    job = enqueue_job(
        project,
        GENERATION_JOB_KIND,
        {"generation": generation.id},
        actor=actor,
        title=JOB_TITLES[kind].format(format_count(len(tasks), "rubric")),
    )
    generation.job = job
    generation.save()
    set_default_connection(project, "writer", setup.connections_by_role["analyst"])
    record_audit_entry(project, f"rubrics.{kind}_requested", actor=actor, generation=generation.id, queries=len(tasks))
    return job


def start_regeneration(query: Query, note: str, *, actor: User) -> Job:
    """Queue a new rubric for `query`, with `note` and the notes of its unresolved whole-rubric holds as feedback."""
    project = query.project
    hold_notes = [hold.note for hold in get_unresolved_rubric_holds(query.id)]
    distinct_notes = dict.fromkeys([*hold_notes, note])
    combined_note = "\n".join(distinct_notes).strip()
    queries = project.queries.filter(id=query.id)
    return start_generation(project, queries, require_default_setup(project), combined_note, actor=actor)


@transaction.atomic
def reject_and_regenerate(query: Query, expected_rubric_id: int | None, note: str, *, actor: User) -> Job:
    """Reject the rubric `expected_rubric_id` of `query`, and queue a new one with `note` as feedback."""
    set_rubric_status(query, expected_rubric_id, Rubric.Status.REJECTED, note, actor=actor)
    return start_regeneration(query, note, actor=actor)


def start_revision(project: Project, kind: Generation.Kind, limit: int | None = None, *, actor: User) -> Job:
    """Queue a generation of `kind`, LINK or REFRESH, for the first `limit` queries that need it, or for all."""
    items = get_items_to_revise(project, kind)
    queries = get_queries_with_items(project, items)[:limit]
    return start_generation(project, queries, require_default_setup(project), kind=kind, actor=actor)


def _select_queries(
    project: Project, queries: QuerySet[Query], kind: Generation.Kind, note: str, release: Release | None
) -> dict[int, int | None]:
    """Return the current rubric ID by query ID, for those `queries` that no equivalent active job is processing."""
    requested_rows = list(queries.values_list("id", "rubric"))
    if not requested_rows:
        raise InvalidInputError("There are no such queries.")
    equivalent_generations = project.generations.filter(
        job__state__in=Job.ACTIVE, kind=kind, note=note, release=release
    )
    pending_tasks = GenerationTask.objects.filter(generation__in=equivalent_generations, finished=False)
    pending_query_ids = set(pending_tasks.values_list("query", flat=True))
    rubric_ids_by_query_id: dict[int, int | None] = {
        query_id: rubric_id for query_id, rubric_id in requested_rows if query_id not in pending_query_ids
    }
    if not rubric_ids_by_query_id:
        raise InvalidInputError("A job is already working on these rubrics.")
    return rubric_ids_by_query_id


def _require_no_open_spot_check(project: Project, rubric_ids: set[int | None]) -> None:
    """Raise InvalidInputError if one of `rubric_ids` is in the batch of an open spot check."""
    entries = SpotCheckEntry.objects.filter(spot_check__project=project, spot_check__state=SpotCheck.State.OPEN)
    if not rubric_ids.isdisjoint(entries.values_list("rubric", flat=True)):
        raise InvalidInputError("Some of these rubrics are in the open spot check. Finish or close it first.")
