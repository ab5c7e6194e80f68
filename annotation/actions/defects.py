"""The life cycle of a rubric or item defect, from its report to its resolution.

The defect's hold keeps the query out of training. After any change to the rubric, the hold's follow-up job calls
`resolve_defects`, which judges the new items and closes the defects that the change has fixed.
"""

from contextlib import suppress
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from annotation.models import Defect
from annotation.models.defects import RESOLUTION_JOB_KIND
from annotation.selectors.defects import get_defects
from apter.backends.scheduler import run_tasks
from apter.errors import InvalidInputError
from apter.generation.revision import rewrite_item_text
from apter.generation.stages import GenerationContext
from criteria.selectors.framework import get_latest_release
from judging.actions.judges import resolve_judge_choice
from judging.actions.judging import judge_responses
from judging.models import EffectiveVerdict, Judge, Response
from judging.selectors.judge_choices import get_default_judge_choice, list_judge_choices
from rubrics.actions.editing import replace_item
from rubrics.actions.generation import start_regeneration
from rubrics.actions.holds import create_hold, release_hold, update_hold_note
from rubrics.models import ItemVersion, Query, Rubric
from workspace.actions.audit import record_audit_entry
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job, request_cancellation
from workspace.models import Job, Project, User
from workspace.selectors.connections import get_default_connection

SUGGESTION_JOB_KIND = "annotation.suggest"


class ResolutionResult(NamedTuple):
    closed_count: int
    judge: Judge | None
    """The judge that judged the changed items, if any."""


def open_defect(
    response: Response,
    rubric: Rubric,
    item_version: ItemVersion | None,
    note: str,
    reviewer: str,
    *,
    blind: bool = False,
) -> Defect | None:
    """Report a defect in `item_version`, or in all of `rubric` if that is None, and put the query on hold.

    If `reviewer` has the same report open on `response`, only its note is updated. Returns None if the query's
    current rubric has none of the reported items any more.
    """
    current_rubric = Rubric.objects.get(current_for=response.query_id)
    reported_ids = [item_version.id] if item_version else [item.item_version_id for item in rubric.items.all()]
    if not current_rubric.items.filter(item_version__in=reported_ids).exists():
        return None
    existing_defect = response.defects.filter(
        reviewer=reviewer, hold__item_version=item_version, hold__released=False, hold__resolved_by=None
    ).first()
    if existing_defect:
        update_hold_note(existing_defect.hold, note)
        return existing_defect
    hold = create_hold(current_rubric, item_version, note, follow_up_job_kind=RESOLUTION_JOB_KIND)
    criterion = current_rubric.items.get(item_version=item_version).criterion if item_version else ""
    return Defect.objects.create(hold=hold, response=response, reviewer=reviewer, blind=blind, criterion=criterion)


def request_rubric_regeneration(defect: Defect, *, actor: User) -> None:
    """Queue a job that regenerates the rubric from the note of `defect`, if the project has a model and a release."""
    with suppress(InvalidInputError):
        defect.job = start_regeneration(defect.hold.query, defect.hold.note, actor=actor)
        defect.save()


def request_item_suggestion(defect: Defect, *, actor: User) -> None:
    """Queue a job that suggests a new text for the item of `defect`, if the project has a model."""
    project = defect.hold.query.project
    if get_default_connection(project, "writer") is None:
        return
    defect.job = enqueue_job(
        project,
        SUGGESTION_JOB_KIND,
        {"defect": defect.id},
        actor=actor,
        title="Suggest a new text for a defective item",
    )
    defect.save()


def generate_item_suggestion(defect: Defect, context: JobContext) -> bool:
    """Store a model's new text for the item of `defect`. Returns False, storing nothing, if the text is unchanged."""
    connection = get_default_connection(context.project, "writer")
    if connection is None:
        raise InvalidInputError("The project has no model to suggest an item text. An admin can add one.")
    hold = defect.hold
    item = hold.rubric.items.get(item_version=hold.item_version).to_case_item()
    release = get_latest_release(context.project)
    criterion = release.criteria.get(item.criterion) if release else None
    model = context.model_clients.open_model(connection)
    generation_context = GenerationContext(hold.query.prompt, {"refiner": model}, hold.note)
    [new_text] = run_tasks([rewrite_item_text(generation_context, item, criterion)], [model], context.send_heartbeat)
    if _is_same_text(new_text, item.text):
        return False
    Defect.objects.filter(id=defect.id).update(suggestion=new_text, suggested_by_model=True)
    return True


def resolve_item_defect(defect: Defect, text: str, *, actor: User) -> None:
    """Replace the item of `defect` with `text`, or remove it if `text` is empty. Other items keep their verdicts."""
    item_version = defect.hold.item_version
    if item_version is None:
        raise InvalidInputError("This defect is in the whole rubric, not in one item. Edit the rubric.")
    if _is_same_text(text, item_version.text):
        raise InvalidInputError("The item text is unchanged. Change it, remove the item, or dismiss the defect.")
    replace_item(defect.hold.query_id, item_version, text, defect.hold.note, actor=actor)


@transaction.atomic
def dismiss_defect(defect: Defect, *, actor: User) -> None:
    """Close `defect` without judging again: as dismissed if the rubric is unchanged, and otherwise as resolved.

    Its active job is cancelled, unless another open defect shares that job.
    """
    project = defect.hold.query.project
    if defect.hold.released:
        raise InvalidInputError(f"Defect {defect.id} is closed already.")
    is_still_present = get_defects(project).get(id=defect.id).is_still_present
    release_hold(defect.hold, dismissed=is_still_present)
    if defect.job and defect.job.is_active:
        _cancel_job_if_unused(defect.job, actor)
    record_audit_entry(project, "defect.dismissed", actor=actor, defect=defect.id)


def resolve_defects(query: Query, context: JobContext) -> ResolutionResult:
    """Judge the changed items on the responses of `query`, then close the defects that its current rubric has fixed."""
    open_defects = get_defects(context.project).filter(hold__query=query, hold__released=False)
    fixed_defects = list(open_defects.filter(is_still_present=False))
    if not fixed_defects:
        return ResolutionResult(closed_count=0, judge=None)
    Defect.objects.filter(id__in=[defect.id for defect in fixed_defects]).update(job=context.job)
    judge = _select_judge(context.project, fixed_defects[0].response_id)
    if judge:
        is_reported = Q(id__in=[defect.response_id for defect in fixed_defects])
        is_judged = Q(id__in=EffectiveVerdict.objects.filter(response__query=query).values("response"))
        responses = query.responses.filter(is_reported | (is_judged & Q(rollout=False)))
        judge_responses(judge, responses, context, effective_policy="gaps")
    with transaction.atomic():
        for defect in fixed_defects:
            release_hold(defect.hold)
            record_audit_entry(context.project, "defect.closed", actor=None, defect=defect.id)
    return ResolutionResult(closed_count=len(fixed_defects), judge=judge)


def _cancel_job_if_unused(job: Job, actor: User) -> None:
    """Cancel `job` unless an open defect needs it.

    Unlike `cancel_job`, this does not require `job.required_role`, since an annotator may withdraw their own report.
    """
    if Defect.objects.filter(job=job, hold__released=False).exists():
        return
    if request_cancellation(job):
        record_audit_entry(job.project, "job.cancelled", actor=actor, job=job.id)


def _is_same_text(first_text: str, second_text: str) -> bool:
    """Compare two texts, ignoring differences in whitespace."""
    return first_text.split() == second_text.split()


def _select_judge(project: Project, response_id: int) -> Judge | None:
    """Return a runnable judge that has effective verdicts on `response_id`, or else the project's default judge."""
    effective_judge_ids = EffectiveVerdict.objects.filter(response=response_id).values("verdict__judge")
    effective_judges = project.judges.filter(taxonomy=None, id__in=effective_judge_ids)
    runnable_judges = [judge for judge in effective_judges if judge.can_run]
    if runnable_judges:
        return runnable_judges[-1]
    default_choice = get_default_judge_choice(project, list_judge_choices(project))
    return resolve_judge_choice(default_choice) if default_choice else None
