"""External runs: a user's own trainer sends rollouts, and the site groups them into steps."""

from collections import defaultdict
from datetime import timedelta
from statistics import fmean

from django.db import transaction
from django.utils import timezone

from apter.backends.base import Messages, build_user_messages, estimate_token_count
from apter.cases import ANY_ERROR_ITEM
from apter.errors import InvalidInputError
from apter.text import format_count
from apter.training.config import MAX_STEPS, RunConfig
from apter.training.protocol import ExternalBatch, ExternalRollout, ExternalRun, StepReport
from judging.actions.judges import resolve_judge_choice
from judging.models import Judge
from judging.selectors.judge_choices import get_default_judge_choice, list_judge_choices
from judging.taxonomy.actions.classification import get_or_create_classifier_judge
from judging.taxonomy.selectors import get_calibrated_taxonomy
from rubrics.actions.approval import apply_latest_release
from rubrics.actions.checklists import ensure_checklists
from rubrics.actions.versions import NewRubricVersion
from rubrics.selectors.queries import get_queries_in_states
from training.actions.failure_statistics import invalidate_failure_statistics
from training.actions.locking import lock_run
from training.actions.rollout_retention import get_judged_rollouts
from training.actions.runs import create_run, enqueue_scoring_job
from training.actions.steps import add_step
from training.models import RolloutBatch, Run, RunPreflight
from training.selectors.runs import get_last_step_number, get_run_rubrics_by_query_key
from workspace.actions.jobs import retry_job
from workspace.actions.projects import lock_project
from workspace.db.batches import iter_batches
from workspace.jobs.queue import finish_unleased_job, start_unleased_job
from workspace.models import Job, Project, User

COUNTED_BATCH_RETENTION = timedelta(hours=1)
"""How long the trainer has to fetch the results of a batch that is already part of a step."""
RUNNING_MESSAGE = "Your own trainer sends its rollouts here."


@transaction.atomic
def get_or_create_external_run(project: Project, params: ExternalRun, *, actor: User) -> Run:
    """Return the external run named `params.name`, creating it on the currently calibrated rubrics if it is new.

    The run includes the held-out queries. Their rollouts are scored, but never counted.
    """
    lock_project(project)
    existing_run = project.runs.filter(external_name=params.name).first()
    if existing_run:
        return existing_run
    apply_latest_release(project)
    judge = _resolve_judge(project, params.judge)
    if params.reward == "taxonomy":
        judge = get_or_create_classifier_judge(judge, get_calibrated_taxonomy(project))
        rubric_ids = []
        for queries in iter_batches(project.queries.only("id")):
            rubric_ids += ensure_checklists(project, [NewRubricVersion(query, [ANY_ERROR_ITEM]) for query in queries])
    else:
        rubric_ids = list(get_queries_in_states(project, "calibrated").values_list("rubric", flat=True))
    if not rubric_ids:
        raise InvalidInputError("The project has no calibrated rubric. Approve some first.")

    setup = RunPreflight(policy=params.policy, judge=judge)
    config = RunConfig(method="rl", reward=params.reward, steps=params.steps, queries_per_step=1, window_size=10)
    run = create_run(project, setup, config, rubric_ids, actor=actor, external_params=params)
    start_unleased_job(run.job, [Job.State.QUEUED], RUNNING_MESSAGE)
    return run


@transaction.atomic
def submit_external_batch(run: Run, batch_key: str, params: ExternalBatch) -> RolloutBatch:
    """Store the rollouts of `params` and enqueue their scoring. This reopens a finished run.

    A repeated `batch_key` returns the existing batch, and retries its scoring if that had stopped.
    """
    lock_run(run)
    if not start_unleased_job(run.job, [Job.State.RUNNING, Job.State.QUEUED, Job.State.DONE], RUNNING_MESSAGE):
        raise InvalidInputError(f"Run {run.number} has been cancelled. Retry it on its page, or use another name.")
    existing_batch = run.batches.filter(key=batch_key).first()
    if existing_batch:
        if existing_batch.job.is_stopped:
            retry_job(existing_batch.job, actor=None)
        return run.batches.get(id=existing_batch.id)

    query_keys = _resolve_query_keys(run, params.rollouts)
    rollouts = [
        {"query": query_key, "text": rollout.text, "cut_off": rollout.cut_off, "tokens": _count_tokens(rollout)}
        for query_key, rollout in zip(query_keys, params.rollouts, strict=True)
    ]
    job = enqueue_scoring_job(run, batch_key)
    return run.batches.create(key=batch_key, step=params.step, rollouts=rollouts, job=job)


@transaction.atomic
def aggregate_batches_into_steps(run: Run, *, allow_partial_step: bool = False) -> None:
    """Turn the run's scored batches into steps.

    A batch that names a step becomes that step. The others together become the next step once they have
    `run.rollouts_per_step` rollouts, or at once with `allow_partial_step`.
    """
    lock_run(run)
    # Reloaded under the lock, because another job may have changed the planned number of steps.
    run = Run.objects.get(id=run.id)
    pending_batches = run.batches.filter(results__isnull=False, is_counted=False).order_by("id")
    for batch in pending_batches.exclude(step=None):
        _record_batches_as_step(run, batch.step or 0, [batch])
    batch_sizes = [len(results or []) for results in pending_batches.values_list("results", flat=True)]
    if batch_sizes and (allow_partial_step or sum(batch_sizes) >= run.rollouts_per_step):
        _record_batches_as_step(run, get_last_step_number(run) + 1, list(pending_batches))


@transaction.atomic
def finish_external_run(run: Run) -> None:
    """Record the remaining batches as a last step, and mark the run's job as done."""
    if not run.external_name:
        raise InvalidInputError(
            f"Run {run.number} is not external. Only a run of your own trainer can be marked as finished."
        )
    aggregate_batches_into_steps(run, allow_partial_step=True)
    step_count = get_last_step_number(run) or 1
    _set_planned_steps(run, step_count)
    Job.objects.filter(id=run.job_id).update(total_count=step_count)
    finish_unleased_job(run.job, Job.State.DONE, f"Your trainer sent {format_count(run.steps.count(), 'step')}.")


def _resolve_judge(project: Project, choice_key: str) -> Judge:
    """Return the judge that `choice_key` names, or the project's default judge if it is empty."""
    choices = list_judge_choices(project)
    if choice_key:
        choice = next((choice for choice in choices if choice.key == choice_key), None)
    else:
        choice = get_default_judge_choice(project, choices)
    if not choice:
        raise InvalidInputError(f"The project has no judge {choice_key}".strip() + ". An admin can add a model.")
    return resolve_judge_choice(choice)


def _count_tokens(rollout: ExternalRollout) -> int:
    """Return the length that the trainer reported, or else an estimate."""
    if rollout.tokens is not None:
        return rollout.tokens
    return estimate_token_count(build_user_messages(rollout.text))


def _record_batches_as_step(run: Run, step_number: int, batches: list[RolloutBatch]) -> None:
    """Add step `step_number` from `batches`, reduce them to their results, and delete expired batches."""
    rollouts = [rollout for batch in batches for rollout in get_judged_rollouts(batch)]
    if rollouts:
        if step_number > run.config.steps:
            _set_planned_steps(run, min(2 * step_number, MAX_STEPS))
        mean_tokens = fmean(rollout["tokens"] for batch in batches for rollout in batch.rollouts)
        add_step(run, step_number, StepReport(batch=batches[0].key, mean_tokens=mean_tokens), rollouts)
    run.batches.filter(id__in=[batch.id for batch in batches]).update(is_counted=True, rollouts=[], verdicts=[])
    expired_batches = run.batches.filter(is_counted=True, job__finished_at__lt=timezone.now() - COUNTED_BATCH_RETENTION)
    Job.objects.filter(id__in=expired_batches.values("job")).delete()


def _set_planned_steps(run: Run, step_count: int) -> None:
    """Set `config.steps`, and invalidate the statistics, whose heat map columns depend on it."""
    run.config = run.config.model_copy(update={"steps": step_count})
    Run.objects.filter(id=run.id).update(settings=run.config.model_dump())
    invalidate_failure_statistics(run)


def _resolve_query_keys(run: Run, rollouts: list[ExternalRollout]) -> list[str]:
    """Return the key of each rollout's query, which the rollout identifies by key or by prompt.

    A prompt is matched whole, or else by its last user message, because trainers often add a system message.
    """
    run_rubrics = get_run_rubrics_by_query_key(run, {rollout.query for rollout in rollouts})
    user_texts = [_get_last_user_text(rollout) for rollout in rollouts]
    prompts_by_text = _get_prompts_by_text(run, set(user_texts) - {""})
    query_keys = []
    for rollout, user_text in zip(rollouts, user_texts, strict=True):
        if rollout.query in run_rubrics:
            query_keys.append(rollout.query)
            continue
        prompt = [{"role": message.role, "content": message.content} for message in rollout.prompt]
        prompts_by_key = prompts_by_text[user_text]
        exact_keys = [key for key, query_prompt in prompts_by_key.items() if query_prompt == prompt]
        matching_keys = exact_keys or list(prompts_by_key)
        if len(matching_keys) != 1:
            reason = "fits several queries of" if matching_keys else "had no calibrated rubric at the start of"
            raise InvalidInputError(f"The query “{rollout.query or user_text[:80]}” {reason} run {run.number}.")
        query_keys.append(matching_keys[0])
    return query_keys


def _get_last_user_text(rollout: ExternalRollout) -> str:
    return next((message.content for message in reversed(rollout.prompt) if message.role == "user"), "")


def _get_prompts_by_text(run: Run, texts: set[str]) -> defaultdict[str, dict[str, Messages]]:
    """Return the prompts of the run's queries whose text is in `texts`, by text and then by query key."""
    rows = run.run_rubrics.filter(rubric__query__text__in=texts).values_list(
        "rubric__query__text", "rubric__query__key", "rubric__query__prompt"
    )
    prompts_by_text = defaultdict[str, dict[str, Messages]](dict)
    for text, query_key, prompt in rows:
        prompts_by_text[text][query_key] = prompt
    return prompts_by_text
