"""The pages that list, show and control runs."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from criteria.selectors.framework import get_criterion_names
from training.actions.external_runs import finish_external_run
from training.actions.runs import request_pause, start_manually
from training.actions.snapshots import delete_snapshot
from training.models import Run
from training.presenters.charts import build_progress_charts
from training.presenters.snapshots import build_snapshot_download
from training.selectors.runs import compute_rollout_totals, get_repairs_with_sample_counts, get_runs, get_snapshots
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.pagination import paginate

MAX_LISTED_REPAIRS = 50


def get_run_or_404(request: MemberRequest, number: int) -> Run:
    return get_object_or_404(get_runs(request.project), number=number)


@require_project_role(get=Role.VIEWER)
def list_runs(request: MemberRequest) -> HttpResponse:
    page = paginate(request, get_runs(request.project))
    context = {"page": page, "has_active_run": any(run.job.is_active for run in page)}
    return render(request, "training/runs.html", context)


@require_project_role(get=Role.VIEWER)
def show_run(request: MemberRequest, number: int) -> HttpResponse:
    run = get_run_or_404(request, number)
    context = {
        "run": run,
        "criterion_names": get_criterion_names(request.project),
        "charts": build_progress_charts([run]),
        "totals": compute_rollout_totals(run),
        "gated_criteria": run.steps.values_list("gated_criteria", flat=True).last(),
        "repairs": get_repairs_with_sample_counts(run)[:MAX_LISTED_REPAIRS],
        "query_count": run.run_rubrics.filter(rubric__query__split="train").count(),
        "excluded_run_rubrics": run.run_rubrics.exclude(excluded_at_step=None).select_related("rubric__query"),
    }
    return render(request, "training/run.html", context)


@require_project_role(post=Role.ADMIN)
def pause_run(request: MemberRequest, number: int) -> HttpResponse:
    request_pause(get_run_or_404(request, number), actor=request.user)
    messages.success(request, "It will pause after its next step, and save a snapshot.")
    return redirect("run", request.project.slug, number)


@require_project_role(post=Role.ADMIN)
def start_run_manually(request: MemberRequest, number: int) -> HttpResponse:
    """Issue a trainer token, and show the command that uses it."""
    run = get_run_or_404(request, number)
    token = start_manually(run, actor=request.user)
    return render(request, "training/manual_start.html", {"run": run, "token": token, "site_url": settings.SITE_URL})


@require_project_role(post=Role.ADMIN)
def finish_run(request: MemberRequest, number: int) -> HttpResponse:
    finish_external_run(get_run_or_404(request, number))
    return redirect("run", request.project.slug, number)


@require_project_role(get=Role.ADMIN, post=Role.ADMIN)
def download_or_delete_snapshot(request: MemberRequest, id: int) -> HttpResponseBase:
    """Return the snapshot's archive for a GET, and delete the snapshot for a POST."""
    snapshot = get_object_or_404(get_snapshots(request.project), id=id)
    if request.method == "POST":
        delete_snapshot(snapshot, actor=request.user)
        return redirect("run", request.project.slug, snapshot.run.number)
    return build_snapshot_download(snapshot)
