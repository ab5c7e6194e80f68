"""Recording of a run's steps."""

from collections import defaultdict
from statistics import fmean

from django.db import transaction

from apter.errors import InvalidInputError
from apter.training.protocol import StepReport, StepResponse
from training.actions.failure_statistics import delete_steps_from, record_step_statistics
from training.actions.locking import lock_run
from training.actions.repairs import start_pending_repair
from training.actions.rollout_retention import (
    JudgedRollout,
    delete_repeated_rollouts,
    get_judged_rollouts,
    sample_rollouts_for_review,
    store_best_rollouts,
    store_failed_rollouts,
    store_heatmap_rollouts,
)
from training.actions.snapshots import delete_snapshots_from
from training.models import Repair, Run, Step
from training.selectors.runs import get_excluded_query_keys
from workspace.models import Job


@transaction.atomic
def record_step(run: Run, step_number: int, report: StepReport) -> StepResponse:
    """Record the scored batch that `report` names as step `step_number`, and delete the batch.

    A repeated request returns the same response and records nothing.
    """
    lock_run(run)
    if not 1 <= step_number <= run.config.steps:
        raise InvalidInputError(f"There is no step {step_number}. This run has steps 1 to {run.config.steps}.")
    batch = run.batches.filter(key=report.batch).first()
    if not batch:
        recorded_step = run.steps.filter(number=step_number, batch_key=report.batch).first()
        if recorded_step:
            return _build_step_response(run, recorded_step)
    if not batch or batch.results is None:
        raise InvalidInputError(f"There is no scored batch {report.batch}.")
    step = add_step(run, step_number, report, get_judged_rollouts(batch))
    batch.job.delete()
    return _build_step_response(run, step)


def add_step(run: Run, step_number: int, report: StepReport, rollouts: list[JudgedRollout]) -> Step:
    """Store a step with its retained rollouts, and start a repair if one is pending. The caller holds the run's lock.

    A trainer that resumes from a checkpoint repeats steps, so this replaces step `step_number` and all later ones.
    """
    if run.steps.filter(number__gte=step_number).exists():
        delete_repeated_rollouts(run, step_number)
        delete_steps_from(run, step_number)
        delete_snapshots_from(run, step_number)
    step = _build_step(run, step_number, report, rollouts)
    statistics = record_step_statistics(run, step)
    store_heatmap_rollouts(step, rollouts)
    sample_rollouts_for_review(step, rollouts)
    if run.config.method == "sft":
        store_best_rollouts(step, rollouts)
    if run.config.method == "ada_ift":
        store_failed_rollouts(step, rollouts)
    start_pending_repair(step, statistics)
    # A job without a lease has no worker to report its progress.
    Job.objects.filter(id=run.job_id, lease=None).update(completed_count=step_number, total_count=run.config.steps)
    return step


def _build_step(run: Run, step_number: int, report: StepReport, rollouts: list[JudgedRollout]) -> Step:
    """Build an unsaved step with the totals and failure counts of `rollouts`."""
    outcomes_by_key = defaultdict(list)
    for rollout in rollouts:
        for criterion, has_failed in rollout.result.failed.items():
            outcomes_by_key[criterion, rollout.run_rubric.rubric_id].append(has_failed)
    failure_counts = [
        [criterion, rubric_id, outcomes.count(True), len(outcomes)]
        for (criterion, rubric_id), outcomes in sorted(outcomes_by_key.items())
    ]
    scores = [rollout.result.score for rollout in rollouts if rollout.result.score is not None]
    return Step(
        run=run,
        number=step_number,
        batch_key=report.batch,
        mean_reward=fmean(scores) if scores else None,
        mean_tokens=report.mean_tokens,
        rollout_count=len(rollouts),
        unscored_count=len(rollouts) - len(scores),
        truncated_count=len([rollout for rollout in rollouts if rollout.is_truncated]),
        failure_counts=failure_counts,
    )


def _build_step_response(run: Run, step: Step) -> StepResponse:
    """Build the trainer's instructions after `step`. Rubric SFT trains only once, after the last step."""
    is_last_step = step.number == run.config.steps
    has_sft_samples = is_last_step if run.config.method == "sft" else Repair.objects.filter(step=step).exists()
    return StepResponse(
        has_sft_samples=has_sft_samples,
        should_pause=bool(run.pause_reason) and not is_last_step,
        excluded_query_ids=get_excluded_query_keys(run),
        gated_criteria=step.gated_criteria,
    )
