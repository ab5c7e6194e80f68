"""Runs a generation: calls the models for each of its tasks, and stores the resulting rubrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from apter.backends.scheduler import Task, run_tasks, with_key
from apter.generation import stages
from apter.generation.pipeline import GenerationResult, build_rubric, catch_generation_error
from apter.generation.recipe import Recipe
from apter.generation.revision import CriterionChange, link_items, refresh_items
from criteria.selectors.framework import get_successors_in_release
from rubrics.actions.approval import OutdatedRubricError
from rubrics.actions.versions import NewRubricVersion, add_rubric_versions
from rubrics.models import Generation, GenerationTask, Query, Route, Rubric, Stage
from rubrics.selectors.holds import get_unresolved_rubric_holds
from rubrics.selectors.items import get_case_items, get_stale_items
from workspace.db.batches import iter_batches
from workspace.jobs.context import JobContext
from workspace.selectors.connections import get_connection

ORIGINS_BY_KIND = {
    Generation.Kind.WRITE: Rubric.Origin.GENERATED,
    Generation.Kind.LINK: Rubric.Origin.LINKED,
    Generation.Kind.REFRESH: Rubric.Origin.REFRESHED,
}


@dataclass(frozen=True)
class GenerationSummary:
    """The outcome of all tasks of a generation, including those of earlier attempts."""

    stored_count: int
    unmatched_count: int
    failed_count: int
    first_error_message: str


def run_generation(generation: Generation, job_context: JobContext) -> GenerationSummary:
    """Run the unfinished tasks of `generation`. A task that fails stays unfinished, so that a retry repeats it."""
    models_by_role = {
        role: job_context.model_clients.open_model(get_connection(job_context.project, connection_id))
        for role, connection_id in generation.connection_ids_by_role.items()
    }
    instructions = {instruction.role: instruction.text for instruction in generation.instructions.all()}
    pipeline_factory = _PipelineFactory(generation)

    def iter_pipelines() -> Iterator[Task[tuple[GenerationTask, GenerationResult]]]:
        pending_tasks = generation.tasks.filter(finished=False).select_related("query")
        for batch in iter_batches(pending_tasks.prefetch_related("stages", "replaces__items")):
            for task in batch:
                context = stages.GenerationContext(
                    prompt=task.query.prompt,
                    models=models_by_role,
                    note=generation.note,
                    instructions=instructions,
                    cache=_DatabaseStageCache(task),
                    reviewer_feedback=generation.reviewer_feedback,
                )
                pipeline = pipeline_factory.build_pipeline(task, context)
                yield with_key(task, catch_generation_error(pipeline))

    job_context.start_progress(
        generation.tasks.count(),
        f"{generation.get_kind_display()}.",
        completed_count=generation.tasks.filter(finished=True).count(),
    )
    for task, result in run_tasks(iter_pipelines(), models_by_role.values(), job_context.send_heartbeat):
        _store_result(task, result)
        job_context.advance_progress()
    return _summarize_generation(generation)


class _PipelineFactory:
    """Builds the sequence of model calls for each task, according to the generation's kind."""

    def __init__(self, generation: Generation) -> None:
        release = generation.release
        self._kind = generation.kind
        self._config = Recipe(**generation.config)
        self._criteria = list(release.criteria.values()) if release else []
        if release and self._kind == Generation.Kind.REFRESH:
            stale_items = get_stale_items(generation.project, release.criteria)
            stale_codes_by_item_id = dict(stale_items.values_list("id", "criterion"))
            self._stale_item_ids = set(stale_codes_by_item_id)
            self._successors_by_code = get_successors_in_release(release, set(stale_codes_by_item_id.values()))
            self._releases_by_id = generation.project.releases.in_bulk()

    def build_pipeline(self, task: GenerationTask, context: stages.GenerationContext) -> Task[GenerationResult]:
        old_rubric = task.replaces
        if self._kind == Generation.Kind.WRITE or not old_rubric:
            return build_rubric(context, self._criteria, self._config)
        items = get_case_items(old_rubric)
        if self._kind == Generation.Kind.LINK:
            return link_items(context, items, self._criteria)
        return refresh_items(context, items, self._get_criterion_changes(old_rubric))

    def _get_criterion_changes(self, rubric: Rubric) -> dict[str, CriterionChange]:
        """Return the old definition and the successors of each criterion that has stale items in `rubric`."""
        old_criteria = self._releases_by_id[rubric.release_id].criteria if rubric.release_id else {}
        stale_codes = {item.criterion for item in rubric.items.all() if item.id in self._stale_item_ids}
        return {code: CriterionChange(old_criteria[code], self._successors_by_code[code]) for code in stale_codes}


class _DatabaseStageCache:
    """A StageCache on the Stage table, so that a retried job does not repeat its successful model calls."""

    def __init__(self, task: GenerationTask) -> None:
        self._task_id = task.id
        self._outputs_by_key = {stage.key: stage.output for stage in task.stages.all() if stage.output}

    def get_output(self, key: str) -> dict[str, Any] | None:
        return self._outputs_by_key.get(key)

    def store_stage(self, stage: stages.Stage) -> None:
        Stage.objects.create(
            task_id=self._task_id,
            key=stage.key,
            role=stage.role,
            model=stage.model,
            prompt=stage.prompt,
            reply=stage.reply,
            output=stage.output,
            input_tokens=stage.prompt_tokens,
            output_tokens=stage.reply_tokens,
        )


@transaction.atomic
def _store_result(task: GenerationTask, result: GenerationResult) -> None:
    """Store `result` on `task`, and as a new rubric version. Do nothing if another worker has finished `task`."""
    if not GenerationTask.objects.select_for_update().filter(id=task.id, finished=False).exists():
        return
    task.error_message = result.problem
    task.no_matching_criterion = result.no_matching_criterion
    task.finished = bool(result.items) or result.no_matching_criterion
    if result.unrefined_items is not None:
        task.unrefined_item_count = len(result.unrefined_items)
        task.refined_item_count = len(result.items)
        task.refiner_changed = result.items != result.unrefined_items
    if result.items:
        try:
            task.result = _add_generated_version(task, result)
        except OutdatedRubricError as error:
            task.error_message = str(error)
    task.save()
    Route.objects.bulk_create(Route(task=task, criterion=code) for code in result.routed_criterion_ids)


def _add_generated_version(task: GenerationTask, result: GenerationResult) -> Rubric:
    """Store `result` as the current rubric of the task's query.

    A result that was generated from the note of a whole-rubric hold resolves that hold, and replaces the rubric
    whatever has happened to it meanwhile. Any other result must pass `_require_replaceable_rubric`.
    """
    generation = task.generation
    query = Query.objects.select_for_update(no_key=True).get(id=task.query_id)
    old_rubric = query.rubric
    resolved_hold_ids = [
        hold.id
        for hold in get_unresolved_rubric_holds(query.id)
        if generation.kind == Generation.Kind.WRITE and hold.note in generation.note
    ]
    if old_rubric and not resolved_hold_ids:
        _require_replaceable_rubric(old_rubric, task, result)

    fields = {"release_id": generation.release_id, "note": generation.note, "findings": result.findings}
    if old_rubric:
        fields |= _get_inherited_fields(old_rubric, generation)
    version = NewRubricVersion(query, result.items, fields)
    origin = ORIGINS_BY_KIND[Generation.Kind(generation.kind)]
    [rubric] = add_rubric_versions(generation.project, [version], origin, actor=None)
    get_unresolved_rubric_holds(query.id).filter(id__in=resolved_hold_ids).update(resolved_by=rubric)
    return rubric


def _require_replaceable_rubric(rubric: Rubric, task: GenerationTask, result: GenerationResult) -> None:
    """Raise OutdatedRubricError if `result` would overwrite a concurrent change to `rubric`, or links no item."""
    kind = task.generation.kind
    if rubric.id != task.replaces_id:
        raise OutdatedRubricError("Its rubric was changed while the model worked, and that version stays.")
    if kind == Generation.Kind.WRITE and rubric.status == Rubric.Status.APPROVED:
        raise OutdatedRubricError("Its rubric was approved while the model worked, and it stays.")
    if kind == Generation.Kind.LINK and result.items == get_case_items(rubric):
        raise OutdatedRubricError("No criterion fits its unlinked items.")


def _get_inherited_fields(old_rubric: Rubric, generation: Generation) -> dict[str, Any]:
    """Return the Rubric fields that the version made by `generation` copies from `old_rubric`."""
    fields: dict[str, Any] = {}
    # Linking or refreshing some items does not undo a rejection.
    if generation.kind != Generation.Kind.WRITE and old_rubric.status == Rubric.Status.REJECTED:
        fields["status"] = old_rubric.status
        fields["status_note"] = old_rubric.status_note
        fields["decided_by_id"] = old_rubric.decided_by_id
    # Linking does not rewrite stale items, so they must stay stale.
    if generation.kind == Generation.Kind.LINK and old_rubric.release_id and _has_stale_items(old_rubric, generation):
        fields["release_id"] = old_rubric.release_id
    return fields


def _has_stale_items(rubric: Rubric, generation: Generation) -> bool:
    criteria = generation.release.criteria if generation.release else {}
    return get_stale_items(generation.project, criteria).filter(rubric=rubric).exists()


def _summarize_generation(generation: Generation) -> GenerationSummary:
    failed_tasks = generation.tasks.filter(finished=False)
    first_failed_task = failed_tasks.first()
    return GenerationSummary(
        stored_count=generation.tasks.exclude(result=None).count(),
        unmatched_count=generation.tasks.filter(no_matching_criterion=True).count(),
        failed_count=failed_tasks.count() if first_failed_task else 0,
        first_error_message=first_failed_task.error_message if first_failed_task else "",
    )
