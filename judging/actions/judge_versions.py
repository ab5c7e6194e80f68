"""Deriving new judges from an existing one, and promoting a judge to replace the active one."""

from collections.abc import Collection, Mapping, Sequence

from django.db import transaction

from apter.errors import InvalidInputError
from apter.judge.calibrated import Calibration
from apter.judge.guidance import Guidance
from judging.actions.judges import activate_judge, create_judge
from judging.actions.judging import JudgingResult, judge_responses
from judging.actions.verdicts import ItemVerdictMap, StoredVerdict, set_effective_verdicts, store_item_verdicts
from judging.models import EffectiveVerdict, Judge, Response, Verdict
from judging.selectors.responses import get_judgeable_responses, get_responses
from judging.selectors.verdicts import ResponseItemKey, group_item_verdicts
from rubrics.selectors.items import get_items_by_rubric
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project
from workspace.db.batches import iter_batches
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import Job, User


@transaction.atomic
def create_guided_judge(base: Judge, guidance: Mapping[str, Guidance], tuned_on: Collection[ResponseItemKey]) -> Judge:
    """Create a few-shot copy of `base` with `guidance` by criterion ID, built from the labels at `tuned_on`."""
    lock_project(base.project)
    return create_judge(
        base.project,
        f"{base.lineage_name}, few-shot",
        parent=base,
        connection=base.connection,
        model=base.model,
        base_url=base.base_url,
        revision=base.revision,
        mode=base.mode,
        guidance={criterion_id: entry.model_dump() for criterion_id, entry in guidance.items()},
        tuned_on=sorted(tuned_on),
    )


@transaction.atomic
def create_fitted_judge(
    base: Judge, members: Sequence[Judge], calibration: Calibration, tuned_on: Collection[ResponseItemKey]
) -> Judge:
    """Create a judge that combines `members` by `calibration`. Their tuning labels are added to `tuned_on`."""
    lock_project(base.project)
    tuning_keys = set(tuned_on)
    for member in members:
        tuning_keys |= member.tuning_keys
    return create_judge(
        base.project,
        f"{base.lineage_name}, calibrated",
        parent=base,
        mode="fitted",
        member_ids=[member.id for member in members],
        calibration=calibration.model_dump(),
        tuned_on=sorted(tuning_keys),
    )


def derive_verdicts(judge: Judge, context: JobContext) -> None:
    """Compute the verdicts of the calibrated `judge` from its members' stored ones. They do not become effective."""
    calibration = Calibration.model_validate(judge.calibration)
    for batch in iter_batches(get_responses(judge.project).defer("text")):
        store_item_verdicts(judge, _combine_member_verdicts(judge, calibration, batch), effective_policy="never")
        context.send_heartbeat()


@transaction.atomic
def promote_judge(judge: Judge, *, actor: User) -> Job:
    """Activate `judge`, and enqueue the job that makes its verdicts effective.

    To undo a promotion, promote the earlier judge. Training runs keep the judge that they started with.
    """
    project = judge.project
    if judge.taxonomy_id:
        raise InvalidInputError(f"{judge.name} is a taxonomy's judge, and cannot judge rubrics.")
    if project.jobs.filter(kind__in=["judging.judge", "judging.adopt"], state__in=Job.ACTIVE).exists():
        raise InvalidInputError("Another judge's verdicts are being stored. Wait for that job, or cancel it.")
    activate_judge(judge)
    record_audit_entry(project, "judge.promoted", actor=actor, name=judge.name)
    return enqueue_job(
        project,
        "judging.adopt",
        {"judge_id": judge.id},
        actor=actor,
        title=f"Activate {judge.name}",
    )


def adopt_judge(judge: Judge, context: JobContext) -> JudgingResult | None:
    """Make the stored verdicts of `judge` effective, then judge the responses that only other judges have judged.

    Returns None if the judge cannot run, in which case the second step is skipped.
    """
    if judge.calibration:
        derive_verdicts(judge, context)
    for batch in iter_batches(judge.verdicts.only("response", "item_version", "met", "judge")):
        set_effective_verdicts(
            [StoredVerdict(verdict.id, verdict.response_id, verdict.item_version_id, verdict.met) for verdict in batch]
        )
        context.send_heartbeat()
    if not judge.can_run:
        return None
    judged_response_ids = EffectiveVerdict.objects.filter(verdict__isnull=False).values("response")
    responses = get_judgeable_responses(context.project).filter(id__in=judged_response_ids)
    return judge_responses(judge, responses, context)


def _combine_member_verdicts(judge: Judge, calibration: Calibration, responses: list[Response]) -> ItemVerdictMap:
    """Apply `calibration` to each item of `responses` on which every member of `judge` has a verdict."""
    items_by_rubric = get_items_by_rubric(response.query.rubric_id for response in responses)
    source_judge_ids = [*judge.member_ids, judge.parent_id]
    source_verdicts = group_item_verdicts(Verdict.objects.filter(response__in=responses, judge__in=source_judge_ids))
    combined_verdicts = {}
    for response in responses:
        for item in items_by_rubric[response.query.rubric_id]:
            key = (response.id, item.item_version_id)
            verdicts_by_judge = source_verdicts[key]
            if item.item_version.rule and verdicts_by_judge:
                # A rule gives every judge the same verdict.
                combined_verdicts[key] = next(iter(verdicts_by_judge.values()))
            elif all(member_id in verdicts_by_judge for member_id in judge.member_ids):
                member_verdicts = [verdicts_by_judge[member_id] for member_id in judge.member_ids]
                combined_verdicts[key] = calibration.combine_verdicts(member_verdicts, item.criterion)
    return combined_verdicts
