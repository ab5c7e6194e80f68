"""Submission and scoring of batches of rollouts."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from django.db import transaction

from apter.backends.scheduler import run_tasks, with_key
from apter.errors import ApterError, InvalidInputError
from apter.text import compute_digest
from apter.training import protocol
from apter.training.protocol import RolloutScore
from judging.verdict_cache import ProjectVerdictCache
from training.actions.external_runs import aggregate_batches_into_steps
from training.actions.locking import lock_run
from training.actions.runs import enqueue_scoring_job
from training.models import RolloutBatch, Run, RunRubric
from training.rewards import ScoredRollout, build_reward_scorer
from training.selectors.runs import get_defective_run_rubrics, get_run_rubrics_by_query_key
from workspace.jobs.context import JobContext

DEFAULT_NEUTRAL_SCORE = 0.5


@transaction.atomic
def submit_batch(run: Run, params: protocol.Batch) -> RolloutBatch:
    """Store the rollouts of `params` and enqueue their scoring. The same rollouts return the existing batch."""
    lock_run(run)
    rollouts = [rollout.model_dump() for rollout in params.rollouts]
    batch_key = compute_digest(rollouts)
    existing_batch = run.batches.filter(key=batch_key).first()
    if existing_batch:
        return existing_batch
    query_keys = {rollout.query for rollout in params.rollouts}
    unknown_keys = query_keys - set(get_run_rubrics_by_query_key(run, query_keys))
    if unknown_keys:
        raise InvalidInputError(f"Query {min(unknown_keys)} is not part of this run.")
    return run.batches.create(key=batch_key, rollouts=rollouts, job=enqueue_scoring_job(run, batch_key))


def score_batch(batch: RolloutBatch, context: JobContext) -> int:
    """Score the rollouts of `batch`, store the results, and return their number."""
    run = batch.run
    context.model_clients.set_billing_job(run.job)
    _exclude_defective_rubrics(run)
    query_keys = [rollout["query"] for rollout in batch.rollouts]
    run_rubrics = get_run_rubrics_by_query_key(run, set(query_keys))
    scored_rollouts = _score_rollouts(batch, run_rubrics, context)
    results = [scored.result for scored in scored_rollouts]
    _require_scored_step(batch, results)

    neutral_scores = _compute_neutral_scores(run, run_rubrics, query_keys, results)
    stored_results = [
        result.model_dump() | {"neutral": neutral_scores[query_key]}
        for query_key, result in zip(query_keys, results, strict=True)
    ]
    stored_verdicts = [scored.verdicts for scored in scored_rollouts]
    with transaction.atomic():
        lock_run(run)
        run.batches.filter(id=batch.id, results__isnull=True).update(verdicts=stored_verdicts, results=stored_results)
        if run.external_name:
            aggregate_batches_into_steps(run)
    return len(results)


def _exclude_defective_rubrics(run: Run) -> None:
    """Exclude newly defective rubrics from the next step on. Raise if the run has none left."""
    next_step = run.steps.count() + 1
    get_defective_run_rubrics(run).filter(excluded_at_step=None).update(excluded_at_step=next_step)
    if not run.run_rubrics.filter(excluded_at_step=None).exists():
        raise InvalidInputError(
            f"Defects have excluded every query from run {run.number}. Fix them and launch another run."
        )


def _score_rollouts(
    batch: RolloutBatch, run_rubrics: Mapping[str, RunRubric], context: JobContext
) -> list[ScoredRollout]:
    """Score each rollout of `batch`, in order. Duplicates are judged once, and those of excluded queries never."""
    cache = ProjectVerdictCache(context.project)
    rubric_ids = (run_rubric.rubric_id for run_rubric in run_rubrics.values())
    scorer = build_reward_scorer(batch.run, rubric_ids, context, cache)
    rollout_keys = [(rollout["query"], rollout["text"]) for rollout in batch.rollouts]
    tasks = (
        with_key((query_key, text), scorer.score_rollout(run_rubrics[query_key].rubric, text))
        for query_key, text in dict.fromkeys(rollout_keys)
        if not run_rubrics[query_key].excluded_at_step
    )
    try:
        scored_by_key = dict(run_tasks(tasks, scorer.models, context.send_heartbeat))
    finally:
        cache.flush()
    excluded = ScoredRollout(RolloutScore(withdrawn=True), verdicts=[])
    return [scored_by_key.get(key, excluded) for key in rollout_keys]


def _require_scored_step(batch: RolloutBatch, results: list[RolloutScore]) -> None:
    """Raise if `results` complete a step in which the judge scored no rollout, but only once for each step.

    A run that is resumed at the same step continues, because the judge may never be able to score these queries.
    """
    if any(result.score is not None for result in results):
        return
    unscored_results = [result for result in results if not result.withdrawn]
    if unscored_results and _is_end_of_unscored_step(batch) and _record_unscored_step(batch.run):
        raise ApterError(f"The judge scored none of a step's rollouts. {unscored_results[0].reason}")


def _is_end_of_unscored_step(batch: RolloutBatch) -> bool:
    """Return whether the unscored `batch` completes a step whose earlier batches are unscored too.

    Only an external trainer can spread a step over several batches.
    """
    run = batch.run
    if not run.external_name or batch.step is not None:
        return True
    pending_results = run.batches.filter(results__isnull=False, is_counted=False).values_list("results", flat=True)
    scores = [result["score"] for results in pending_results for result in results or []]
    is_step_complete = len(scores) + len(batch.rollouts) >= run.rollouts_per_step
    return is_step_complete and all(score is None for score in scores)


def _record_unscored_step(run: Run) -> bool:
    """Set `last_unscored_step` to the run's next step. Return False if it had that value already."""
    next_step = run.steps.count() + 1
    unrecorded_run = Run.objects.filter(id=run.id).exclude(last_unscored_step=next_step)
    return unrecorded_run.update(last_unscored_step=next_step) > 0


def _compute_neutral_scores(
    run: Run, run_rubrics: Mapping[str, RunRubric], query_keys: list[str], results: list[RolloutScore]
) -> dict[str, float]:
    """Return a score for each query that a trainer can substitute for an unscored rollout.

    It is the query's mean in `results`, else its mean at its last step, else the run's last mean reward.
    """
    scores_by_query = defaultdict[str, list[float]](list)
    for query_key, result in zip(query_keys, results, strict=True):
        if result.score is not None:
            scores_by_query[query_key].append(result.score)
    last_mean_reward = run.steps.exclude(mean_reward=None).values_list("mean_reward", flat=True).last()
    fallback_score = DEFAULT_NEUTRAL_SCORE if last_mean_reward is None else last_mean_reward

    neutral_scores = {}
    for query_key, run_rubric in run_rubrics.items():
        if query_key in scores_by_query:
            neutral_scores[query_key] = fmean(scores_by_query[query_key])
        elif run_rubric.last_score is not None:
            neutral_scores[query_key] = run_rubric.last_score
        else:
            neutral_scores[query_key] = fallback_score
    return neutral_scores
