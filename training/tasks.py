"""The job handlers of the training app. Each returns its job's final message."""

from apter.text import format_count
from training.actions.batches import score_batch
from training.actions.evaluations import run_evaluation
from training.actions.preflight import run_preflight
from training.actions.repairs import generate_repair_samples
from training.actions.runs import pause_on_failure
from training.actions.trainer_process import run_trainer_process
from training.models import Repair, SftSample
from workspace.jobs.context import JobContext
from workspace.jobs.registry import ResultPage, register_job
from workspace.models import Role


@register_job(
    "training.check", queue="models", role=Role.ADMIN, result_page=ResultPage("run-preflight", "preflight_id")
)
def run_preflight_job(context: JobContext, preflight_id: int) -> str:
    preflight = context.project.preflights.get(id=preflight_id)
    run_preflight(preflight, context)
    return "The run can start." if preflight.can_start else "The run cannot start."


@register_job("training.run", queue="gpu", role=Role.ADMIN, result_page=ResultPage("run", "run_number"))
def run_training_job(context: JobContext, run_number: int) -> str:
    run = context.project.runs.get(number=run_number)
    run_trainer_process(run, context)
    config = run.config
    if config.method == "sft" and not SftSample.objects.filter(step__run=run).exists():
        return f"No sampled answer was complete and scored {config.sft_min_score:.0%}, so nothing was trained."
    artifact = "adapter" if config.lora_rank else "model"
    return f"Trained for {format_count(config.steps, 'step')}. The {artifact} is ready."


@register_job("training.score", queue="models", role=Role.ADMIN)
def run_scoring_job(context: JobContext, run_number: int, batch_key: str) -> str:
    run = context.project.runs.get(number=run_number)
    with pause_on_failure(run):
        rollout_count = score_batch(run.batches.get(key=batch_key), context)
    return f"Scored {format_count(rollout_count, 'rollout')}."


@register_job("training.repair", queue="models", role=Role.ADMIN)
def run_repair_job(context: JobContext, run_number: int, repair_id: int) -> str:
    run = context.project.runs.get(number=run_number)
    with pause_on_failure(run):
        sample_count = generate_repair_samples(Repair.objects.get(id=repair_id, step__run=run), context)
    if sample_count is None:
        return "The samples exist already."
    return f"Accepted {format_count(sample_count, 'sample')}."


@register_job(
    "training.evaluate", queue="models", role=Role.EXPERT, result_page=ResultPage("evaluation", "evaluation_id")
)
def run_evaluation_job(context: JobContext, evaluation_id: int) -> str:
    summary = run_evaluation(context.project.evaluations.get(id=evaluation_id), context)
    message = f"Scored {format_count(summary.scored_count, 'answer')}."
    if summary.missing_count:
        message += f" The calls for {summary.missing_count:,} more failed, and those queries are excluded."
    return message


@register_job("training.outside", queue="default", role=Role.ADMIN, result_page=ResultPage("run", "run_number"))
def run_external_job(context: JobContext, run_number: int) -> str:
    """Finish a retried external run's job, which lets its trainer submit batches again."""
    return "It continues when your trainer sends more rollouts."
