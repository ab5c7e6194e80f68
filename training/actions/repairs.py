"""Ada-IFT repairs: when one starts, and the generation of its SFT samples."""

import math
import random
from collections.abc import Iterator
from dataclasses import asdict

from django.db import transaction

from annotation.actions.rollouts import enqueue_rollout_review
from apter.backends.base import Model
from apter.backends.scheduler import Task, run_tasks, with_key
from apter.deficiency import FailureStatistics
from apter.errors import InvalidInputError
from apter.judge import BaseJudge
from apter.training.repair import Rewrite, generate_control_answer, rewrite_response
from judging.runtime import build_judge
from judging.verdict_cache import ProjectVerdictCache
from rubrics.models import Rubric
from training.actions.failure_statistics import record_repair_statistics
from training.actions.locking import lock_run
from training.models import Repair, Run, SftSample, Step, StoredRollout
from training.selectors.judge_trust import JudgeTrust
from training.selectors.repair_candidates import select_repair_candidates
from training.selectors.runs import get_valid_rubric_ids
from training.selectors.sft_samples import get_accepted_samples
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job

REVIEWS_PER_GATED_CRITERION = 3
BUFFER_ROUNDS = 3
"""A repair trains on each criterion's latest accepted samples, up to this many times `repair_samples`."""


def start_pending_repair(step: Step, statistics: FailureStatistics) -> None:
    """Start a repair after `step` for the persistent criteria, unless one began within `repair_interval` steps.

    A criterion on which the judge is not trusted is gated: its failures go to the reviewers instead.
    A control run starts an untargeted repair at each step in `control_sample_counts`.
    """
    run = step.run
    config = run.config
    if step.number in config.control_sample_counts:
        _create_repair(step, criteria=[])
        return
    if config.method != "ada_ift":
        return
    persistent_criteria = statistics.get_persistent_criteria(config.persistence)
    if not persistent_criteria:
        return

    trust = JudgeTrust(run)
    step.gated_criteria = [criterion for criterion in persistent_criteria if trust.is_trusted_on(criterion) is False]
    step.save(update_fields=["gated_criteria"])
    for criterion in step.gated_criteria:
        _enqueue_failure_reviews(run, criterion)

    repairable_criteria = [criterion for criterion in persistent_criteria if criterion not in step.gated_criteria]
    recent_repairs = Repair.objects.filter(step__run=run, step__number__gt=step.number - config.repair_interval)
    if repairable_criteria and not recent_repairs.exists():
        _create_repair(step, repairable_criteria)


def generate_repair_samples(repair: Repair, context: JobContext) -> int | None:
    """Generate and check the samples of `repair`, and store the IDs of those to train on.

    Return the number of samples selected, or None if an earlier attempt completed the repair.
    """
    run = repair.step.run
    context.model_clients.set_billing_job(run.job)
    if repair.sft_sample_ids is not None:
        return None
    if not run.repairer:
        raise InvalidInputError(f"The model that writes the repairs of run {run.number} has been removed.")
    model = context.model_clients.open_model(run.repairer)
    cache = ProjectVerdictCache(context.project)
    judge = build_judge(run.judge, context, cache)
    tasks = _iter_sample_tasks(repair, model, judge)
    try:
        for sample, rewrite in run_tasks(tasks, [model, *judge.models], context.send_heartbeat):
            sample.text = rewrite.text
            sample.verdicts = [asdict(verdict) for verdict in rewrite.verdicts]
            sample.rejection_reason = rewrite.rejection_reason
            sample.save()
    finally:
        cache.flush()

    with transaction.atomic():
        lock_run(run)
        samples = _select_training_samples(repair)
        ids_by_content = {(sample.rubric_id, sample.text): sample.id for sample in samples}
        repair.sft_sample_ids = list(ids_by_content.values())
        repair.repaired_criteria = sorted({sample.criterion for sample in samples} & set(repair.criteria))
        record_repair_statistics(run, repair)
    return len(samples)


def _create_repair(step: Step, criteria: list[str]) -> None:
    """Create the repair of `criteria` after `step`, and enqueue the generation of its samples."""
    run = step.run
    repair = Repair.objects.create(step=step, criteria=criteria, model_name=run.repairer.name if run.repairer else "")
    payload = {"run_number": run.number, "repair_id": repair.id}
    repair.job = enqueue_job(run.project, "training.repair", payload, actor=None)
    repair.save()


def _enqueue_failure_reviews(run: Run, criterion: str) -> None:
    """Send the latest stored failures of `criterion` to the review queue."""
    failures = StoredRollout.objects.filter(step__run=run, kind=StoredRollout.Kind.FAILED, criterion=criterion)
    for failure in failures.select_related("response").order_by("-id")[:REVIEWS_PER_GATED_CRITERION]:
        enqueue_rollout_review(failure.response, failure.rubric_id, criterion=criterion)


def _iter_sample_tasks(repair: Repair, model: Model, judge: BaseJudge) -> Iterator[Task[tuple[SftSample, Rewrite]]]:
    """Yield a task for each sample that `repair` still lacks. Each returns the unsaved sample and its new text."""
    run = repair.step.run
    criteria_by_id = run.release.criteria if run.release else {}
    max_tokens = run.config.max_completion_length
    for criterion in repair.criteria:
        for sample, failure in select_repair_candidates(repair.step, criterion):
            yield with_key(sample, rewrite_response(failure, criteria_by_id.get(criterion), model, judge, max_tokens))
    for rubric in _sample_control_rubrics(repair.step):
        sample = SftSample(step=repair.step, rubric=rubric)
        yield with_key(sample, generate_control_answer(rubric.query.prompt, model, max_tokens))


def _select_training_samples(repair: Repair) -> list[SftSample]:
    """Return each repaired criterion's latest accepted samples, or for a control those of this step."""
    run = repair.step.run
    accepted_samples = get_accepted_samples(run).order_by("-id")
    if not repair.criteria:
        return list(accepted_samples.filter(step=repair.step))
    buffer_size = BUFFER_ROUNDS * run.config.repair_samples
    samples: list[SftSample] = []
    for criterion in repair.criteria:
        samples += accepted_samples.filter(criterion=criterion)[:buffer_size]
    return samples


def _sample_control_rubrics(step: Step) -> list[Rubric]:
    """Draw a rubric for each untargeted sample that a control still needs at `step`."""
    run = step.run
    remaining_count = run.config.control_sample_counts.get(step.number, 0) - step.sft_samples.count()
    if remaining_count <= 0:
        return []
    rubric_ids = sorted(get_valid_rubric_ids(run).values_list("rubric", flat=True))
    # A rubric can be drawn more than once only if there are fewer rubrics than samples.
    max_repeats = math.ceil(remaining_count / len(rubric_ids))
    generator = random.Random(f"{run.config.seed} {step.number}")
    sampled_ids = generator.sample(rubric_ids, remaining_count, counts=[max_repeats] * len(rubric_ids))
    rubrics_by_id = Rubric.objects.select_related("query").in_bulk(sampled_ids)
    return [rubrics_by_id[rubric_id] for rubric_id in sampled_ids]
