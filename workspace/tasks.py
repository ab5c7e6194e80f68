"""Job handlers of the workspace app."""

from apter.judge import select_mode
from workspace.actions.connections import CHECK_JOB_KIND, check_connection
from workspace.aggregate_cache import REFRESH_JOB_KIND, refresh_aggregates
from workspace.jobs.context import JobContext
from workspace.jobs.registry import ResultPage, register_job
from workspace.models import Role
from workspace.selectors.connections import get_connection


@register_job(CHECK_JOB_KIND, queue="models", role=Role.ADMIN, result_page=ResultPage("models"))
def run_connection_check(context: JobContext, connection: int) -> str:
    """Check the connection whose ID is `connection`."""
    context.set_message("Loading the model. The first use of a local one downloads it.")
    capabilities = check_connection(get_connection(context.project, connection), context)
    return f"The model responds, and judges best in {select_mode(capabilities)} mode."


@register_job(REFRESH_JOB_KIND, queue="default", role=Role.ADMIN)
def run_aggregate_refresh(context: JobContext, name: str = "", argument: str = "") -> str:
    """Recompute the cached aggregate `name` for `argument`, or all of the project's aggregates."""
    refresh_aggregates(context.project, name, argument, context.send_heartbeat)
    return "Done."
