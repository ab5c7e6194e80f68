"""Job handlers for uploads, and for the jobs of an imported project."""

from apter.errors import InvalidInputError
from exchange.actions.archives import ARCHIVED_JOB_KIND
from exchange.actions.uploads import IMPORT_JOB_KIND, PREVIEW_JOB_KIND, import_upload, preview_upload
from exchange.presenters import format_import_summary
from workspace.jobs.context import JobContext
from workspace.jobs.registry import ResultPage, register_job
from workspace.models import Role


@register_job(PREVIEW_JOB_KIND, queue="default", role=Role.ADMIN, result_page=ResultPage("upload", "upload_id"))
def run_preview_job(context: JobContext, upload_id: int) -> str:
    preview_upload(upload_id, context)
    return "Nothing is stored yet."


@register_job(IMPORT_JOB_KIND, queue="default", role=Role.ADMIN, result_page=ResultPage("rubrics"))
def run_import_job(context: JobContext, upload_id: int) -> str:
    return format_import_summary(import_upload(upload_id, context))


@register_job(ARCHIVED_JOB_KIND, queue="default", role=Role.EXPERT)
def reject_archived_job(context: JobContext) -> str:
    """Fail the retry of a job from a project archive, whose payload was discarded."""
    raise InvalidInputError("This job was imported with the project from another site. Start a new one.")
