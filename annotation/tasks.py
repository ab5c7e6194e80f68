"""The job handlers. The parameters `defect`, `query` and `candidate` are row IDs from the stored job payload."""

from typing import Any

from annotation.actions.candidates import CANDIDATE_JOB_KIND, build_candidate
from annotation.actions.defects import SUGGESTION_JOB_KIND, generate_item_suggestion, resolve_defects
from annotation.actions.ranking import RANKING_JOB_KIND, rank_project
from annotation.models.defects import RESOLUTION_JOB_KIND
from annotation.presenters.messages import format_candidate_result, format_resolution_result, format_suggestion_result
from annotation.selectors.defects import get_defects
from annotation.selectors.verdicts import get_confirmed_failures
from judging.taxonomy.actions.mining import MiningConfig
from judging.taxonomy.tasks import run_mining_job
from workspace.jobs.context import JobContext
from workspace.jobs.registry import ResultPage, register_job
from workspace.models import Role


@register_job(SUGGESTION_JOB_KIND, queue="models", role=Role.EXPERT, result_page=ResultPage("defects"))
def run_suggestion_job(context: JobContext, defect: int) -> str:
    has_suggestion = generate_item_suggestion(get_defects(context.project).get(id=defect), context)
    return format_suggestion_result(has_suggestion)


@register_job(RESOLUTION_JOB_KIND, queue="models", role=Role.EXPERT)
def run_resolution_job(context: JobContext, query: int) -> str:
    result = resolve_defects(context.project.queries.get(id=query), context)
    return format_resolution_result(result)


@register_job(RANKING_JOB_KIND, queue="default", role=Role.EXPERT)
def run_ranking_job(context: JobContext) -> str:
    rank_project(context.project, context.send_heartbeat)
    return "Ranked."


@register_job(CANDIDATE_JOB_KIND, queue="models", role=Role.EXPERT, result_page=ResultPage("candidate", "candidate"))
def run_candidate_job(context: JobContext, candidate: int) -> str:
    candidate_judge = context.project.candidate_judges.get(id=candidate)
    judge = build_candidate(candidate_judge, context)
    return format_candidate_result(judge, candidate_judge.is_recommended)


@register_job("annotation.mine", queue="models", role=Role.EXPERT, result_page=ResultPage("taxonomy"))
def run_mining_job_with_reviews(context: JobContext, **config_fields: Any) -> str:
    """Mine error modes with the reviewers' confirmed failures, which the `judging` app cannot import."""
    return run_mining_job(MiningConfig(**config_fields), get_confirmed_failures(context.project), context)
