"""Job handlers. Their parameter names are the keys of stored job payloads."""

from apter.errors import ApterError
from apter.text import format_count
from criteria.actions.releases import APPLY_RELEASE_JOB_KIND
from rubrics.actions.approval import apply_latest_release
from rubrics.actions.generation import GENERATION_JOB_KIND
from rubrics.actions.generation_runner import run_generation
from rubrics.presenters.generation import format_generation_summary
from workspace.jobs.context import JobContext
from workspace.jobs.registry import ResultPage, register_job
from workspace.models import Role


@register_job(GENERATION_JOB_KIND, queue="models", role=Role.EXPERT, result_page=ResultPage("generation", "generation"))
def generate_rubrics(context: JobContext, generation: int) -> str:
    """Run the generation whose ID is `generation`. The job fails, and can be retried, if any query failed."""
    summary = run_generation(context.project.generations.get(id=generation), context)
    message = format_generation_summary(summary)
    if summary.failed_count:
        raise ApterError(message)
    return message


@register_job(APPLY_RELEASE_JOB_KIND, queue="default", role=Role.EXPERT)
def apply_release(context: JobContext) -> str:
    withdrawn_count = apply_latest_release(context.project)
    return f"Approval was withdrawn from {format_count(withdrawn_count, 'rubric')}."
