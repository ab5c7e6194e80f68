"""The job handlers of the judging app. Their parameters after `context` are the keys of a job's payload."""

import judging.taxonomy.tasks  # noqa: F401  Registers the taxonomy's job kinds.
from apter.text import format_count
from judging.actions.judge_versions import adopt_judge
from judging.actions.judging import judge_responses
from judging.actions.previews import judge_preview
from judging.actions.sampling import SamplingConfig, sample_responses
from judging.models import RubricPreview
from judging.presenters.jobs import format_adoption_result, format_judging_result
from judging.selectors.responses import get_judgeable_responses
from judging.selectors.verdicts import get_unscored_responses
from workspace.jobs.context import JobContext
from workspace.jobs.registry import ResultPage, register_job
from workspace.models import Role
from workspace.selectors.connections import get_connection


@register_job("judging.sample", queue="models", role=Role.EXPERT, result_page=ResultPage("responses"))
def run_sampling_job(
    context: JobContext,
    connection_id: int,
    per_query: int,
    max_tokens: int,
    temperature: float,
    split: str,
    only_with_rubric: bool,
) -> str:
    config = SamplingConfig(per_query, max_tokens, temperature, split, only_with_rubric)
    stored_count = sample_responses(get_connection(context.project, connection_id), config, context)
    return f"Stored {format_count(stored_count, 'new response')}."


@register_job("judging.judge", queue="models", role=Role.EXPERT, result_page=ResultPage("responses"))
def run_judging_job(context: JobContext, judge_id: int, model: str) -> str:
    judge = context.project.judges.get(id=judge_id)
    result = judge_responses(judge, get_judgeable_responses(context.project, model), context)
    return format_judging_result(result)


@register_job("judging.retry", queue="models", role=Role.EXPERT, result_page=ResultPage("responses"))
def run_retry_job(context: JobContext, judge_id: int) -> str:
    judge = context.project.judges.get(id=judge_id)
    result = judge_responses(judge, get_unscored_responses(judge), context, effective_policy="gaps")
    return format_judging_result(result)


@register_job("judging.adopt", queue="models", role=Role.ADMIN, result_page=ResultPage("judges"))
def run_adoption_job(context: JobContext, judge_id: int) -> str:
    judge = context.project.judges.get(id=judge_id)
    return format_adoption_result(adopt_judge(judge, context))


@register_job("judging.try", queue="models", role=Role.EXPERT)
def run_preview_job(context: JobContext, preview_id: int) -> str:
    judge_preview(RubricPreview.objects.get(id=preview_id), context)
    return "Judged."
