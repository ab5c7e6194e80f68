"""The job handlers of the error taxonomy."""

from apter.text import format_count
from judging.taxonomy.actions.classification import classify_responses
from judging.taxonomy.actions.mining import ConfirmedFailures, MiningConfig, mine_taxonomy
from judging.taxonomy.actions.proposals import propose_criteria
from judging.taxonomy.presenters import format_classification_result, format_mining_result
from workspace.jobs.context import JobContext
from workspace.jobs.registry import ResultPage, register_job
from workspace.models import Role


@register_job("judging.classify", queue="models", role=Role.EXPERT, result_page=ResultPage("taxonomy"))
def run_classification_job(context: JobContext, judge_id: int, only_labelled: bool) -> str:
    judge = context.project.judges.get(id=judge_id)
    return format_classification_result(classify_responses(judge, only_labelled, context))


@register_job("judging.propose", queue="models", role=Role.EXPERT)
def run_proposal_job(context: JobContext, connection_id: int | None, mode_id: str = "") -> str:
    proposal_count = propose_criteria(context, connection_id, mode_id)
    return f"Created {format_count(proposal_count, 'proposal')}."


def run_mining_job(config: MiningConfig, confirmed_failures: ConfirmedFailures, context: JobContext) -> str:
    """Mine a taxonomy and return the job's message. `annotation.tasks` registers the kind, "annotation.mine"."""
    return format_mining_result(mine_taxonomy(config, confirmed_failures, context))
