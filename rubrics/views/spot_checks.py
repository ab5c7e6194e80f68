"""Pages that start, show and end spot checks."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apter.stats.spot_check import compute_sample_size
from apter.text import format_count
from rubrics.actions.spot_checks import approve_batch, close_spot_check, start_spot_check
from rubrics.forms.spot_checks import SpotCheckForm
from rubrics.selectors.queries import get_queries_in_states
from rubrics.selectors.spot_checks import get_eligible_rubrics, get_spot_check_status, get_unreviewed_entries
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form

MAX_LISTED_SPOT_CHECKS = 20


@require_project_role(get=Role.VIEWER, post=Role.EXPERT)
def list_spot_checks(request: MemberRequest) -> HttpResponse:
    """List the spot checks, and start one on POST. On GET, size the sample for the form values in the query string."""
    project = request.project
    is_post = request.method == "POST"
    form_data = request.POST if is_post else request.GET or None
    form = SpotCheckForm(form_data)
    max_defect_rate = form.max_defect_rate
    allowed_defects = form.allowed_defects
    if is_post and form.is_valid():
        with add_errors_to_form(form):
            spot_check = start_spot_check(project, max_defect_rate, allowed_defects, actor=request.user)
            return redirect("spot-check", project.slug, spot_check.id)

    batch_size = get_eligible_rubrics(project).count()
    spot_checks = project.spot_checks.select_related("author").order_by("-id")[:MAX_LISTED_SPOT_CHECKS]
    statuses = [get_spot_check_status(spot_check) for spot_check in spot_checks]
    context = {
        "form": form,
        "batch_size": batch_size,
        "sample_size": compute_sample_size(allowed_defects, max_defect_rate, batch_size),
        "excluded_count": get_queries_in_states(project, "draft").count() - batch_size,
        "statuses": statuses,
        "latest_status": statuses[0] if statuses else None,
    }
    return render(request, "rubrics/spot_checks.html", context)


@require_project_role(get=Role.VIEWER, post=Role.EXPERT)
def show_spot_check(request: MemberRequest, id: int) -> HttpResponse:
    """Show a spot check's sample. On POST, approve the rest of its batch or close it."""
    spot_check = get_object_or_404(request.project.spot_checks, id=id)
    if request.method == "POST":
        if "approve" in request.POST:
            approved_count = approve_batch(spot_check, actor=request.user)
            messages.success(request, f"Approved {format_count(approved_count, 'more rubric')}.")
        else:
            close_spot_check(spot_check, actor=request.user)
        return redirect(request.path)
    sampled_entries = spot_check.entries.filter(sampled=True)
    context = {
        "spot_check": spot_check,
        "status": get_spot_check_status(spot_check),
        "next_entry": get_unreviewed_entries(spot_check).first(),
        "sampled_entries": sampled_entries.select_related("rubric__query", "reviewer").order_by("id"),
    }
    return render(request, "rubrics/spot_check.html", context)
