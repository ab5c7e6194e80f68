"""Building a candidate judge from the reviewers' labels."""

from collections.abc import Sequence

from django.db import transaction

from annotation.actions.few_shot import create_few_shot_judge, supports_few_shot
from annotation.models import CandidateJudge
from annotation.selectors.agreement import LabelSet
from annotation.selectors.candidates import get_additional_judge_options, get_calibration_examples
from apter.errors import InvalidInputError
from apter.review.judge_calibration import CalibrationExample, compare_with_baseline, fit_calibration
from apter.stats.agreement import MIN_LABELS
from apter.text import format_count
from judging.actions.judge_versions import create_fitted_judge, derive_verdicts
from judging.actions.judging import judge_responses
from judging.models import Judge
from judging.selectors.responses import get_responses
from judging.selectors.verdicts import get_primary_judge
from workspace.actions.audit import record_audit_entry
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import User

CANDIDATE_JOB_KIND = "annotation.align"
MIN_TRAINING_QUERIES = 2


@transaction.atomic
def start_candidate(
    source_judge: Judge, additional_judges: Sequence[Judge], use_few_shot: bool, *, actor: User
) -> CandidateJudge:
    """Queue the job that builds a calibrated version of `source_judge`.

    It combines `source_judge` (or its members, if it is a panel or calibrated already) with `additional_judges`.
    With `use_few_shot`, the members first get few-shot examples. That is ignored if `source_judge` cannot run.
    """
    project = source_judge.project
    _validate_additional_judges(source_judge, additional_judges)
    source_members = source_judge.members if source_judge.mode in ("panel", "fitted") else [source_judge]
    members = list(dict.fromkeys([*source_members, *additional_judges]))
    use_few_shot = use_few_shot and source_judge.can_run
    if use_few_shot and not any(supports_few_shot(member) for member in members):
        raise InvalidInputError(f"{source_judge.name} has no model here that can take few-shot examples.")
    baseline_judge = get_primary_judge(project) or source_judge
    _require_enough_examples(list(get_calibration_examples(baseline_judge, members).values()))
    candidate = project.candidate_judges.create(
        source_judge=source_judge,
        baseline_judge=baseline_judge,
        member_ids=[member.id for member in members],
        use_few_shot=use_few_shot,
    )
    candidate.job = enqueue_job(
        project,
        CANDIDATE_JOB_KIND,
        {"candidate": candidate.id},
        actor=actor,
        title=f"Improve {source_judge.name} from the reviews",
    )
    candidate.save()
    record_audit_entry(project, "candidate.requested", actor=actor, judge=source_judge.name, guide=use_few_shot)
    return candidate


def build_candidate(candidate: CandidateJudge, context: JobContext) -> Judge:
    """Create and return the judge of `candidate`, with its verdicts. A retry skips the steps that were completed."""
    if candidate.use_few_shot:
        _replace_members_with_few_shot_versions(candidate)
    judge = candidate.judge or _fit_candidate(candidate, context)
    derive_verdicts(judge, context)
    return judge


def _validate_additional_judges(source_judge: Judge, additional_judges: Sequence[Judge]) -> None:
    allowed_judges = get_additional_judge_options(source_judge)
    for judge in additional_judges:
        if judge not in allowed_judges:
            raise InvalidInputError(
                f"{judge.name} cannot be added to {source_judge.name}: it is a combined judge, or included already."
            )


def _require_enough_examples(examples: Sequence[CalibrationExample]) -> None:
    training_examples = [example for example in examples if example.is_trainable]
    query_count = len({example.query for example in training_examples})
    if len(training_examples) < MIN_LABELS or query_count < MIN_TRAINING_QUERIES:
        raise InvalidInputError(
            f"A candidate needs at least {MIN_LABELS} blind checks, on two or more queries of the train split. "
            f"It has {format_count(len(training_examples), 'label')} there. Do more blind checks first."
        )


def _load_members(candidate: CandidateJudge) -> list[Judge]:
    judges = candidate.project.judges.select_related("connection")
    return [judges.get(id=member_id) for member_id in candidate.member_ids]


@transaction.atomic
def _replace_members_with_few_shot_versions(candidate: CandidateJudge) -> None:
    new_members = [
        create_few_shot_judge(member) if supports_few_shot(member) else member for member in _load_members(candidate)
    ]
    candidate.member_ids = [member.id for member in new_members]
    candidate.use_few_shot = False
    candidate.save()


def _fit_candidate(candidate: CandidateJudge, context: JobContext) -> Judge:
    """Judge the labeled responses with the few-shot members, then save the calibrated judge and its metrics."""
    members = _load_members(candidate)
    labeled_response_ids = {response_id for response_id, _ in LabelSet(context.project).labeled_items}
    labeled_responses = get_responses(context.project).filter(id__in=labeled_response_ids)
    for member in members:
        if member.guidance and member.can_run:
            judge_responses(member, labeled_responses, context, effective_policy="never")
    context.set_message("Calibrating and comparing.")
    examples_by_key = get_calibration_examples(candidate.baseline_judge, members)
    examples = list(examples_by_key.values())
    _require_enough_examples(examples)
    comparison = compare_with_baseline(examples)
    calibration = fit_calibration(examples)
    tuning_keys = [key for key, example in examples_by_key.items() if example.is_trainable]
    with transaction.atomic():
        judge = create_fitted_judge(candidate.source_judge, members, calibration, tuning_keys)
        candidate.judge = judge
        candidate.metrics = comparison.model_dump() if comparison else None
        candidate.save()
    return judge
