"""Pages for a project's jobs."""

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from workspace.actions import jobs as job_actions
from workspace.models import Job, Role
from workspace.selectors.jobs import get_listed_jobs
from workspace.web.access import MemberRequest, redirect_to_referrer, require_project_role
from workspace.web.pagination import paginate


@require_project_role(get=Role.VIEWER)
def list_jobs(request: MemberRequest) -> HttpResponse:
    page = paginate(request, get_listed_jobs(request.project))
    return render(request, "workspace/jobs.html", {"page": page})


@require_project_role(get=Role.VIEWER)
def show_job(request: MemberRequest, id: int) -> HttpResponse:
    return render(request, "workspace/job.html", {"job": _get_job_or_404(request, id)})


@require_project_role(post=Role.EXPERT)
def cancel_job(request: MemberRequest, id: int) -> HttpResponseBase:
    job_actions.cancel_job(_get_job_or_404(request, id), actor=request.user)
    return redirect_to_referrer(request)


@require_project_role(post=Role.EXPERT)
def retry_job(request: MemberRequest, id: int) -> HttpResponseBase:
    job_actions.retry_job(_get_job_or_404(request, id), actor=request.user)
    return redirect_to_referrer(request)


def _get_job_or_404(request: MemberRequest, job_id: int) -> Job:
    return get_object_or_404(get_listed_jobs(request.project), id=job_id)
