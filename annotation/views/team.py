"""The pages on which an expert follows and organizes the reviewers' work."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.actions.settings import ReviewQueueSettings, assign_subdomains, update_review_queue
from annotation.forms import AssignmentForm, ReviewQueueForm
from annotation.selectors.aggregates import get_review_progress
from annotation.selectors.queue import get_assigned_subdomains, get_review_queue, get_subdomain_names
from annotation.selectors.team import get_reviewer_statistics
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.requests import get_post_data


@require_project_role(get=Role.EXPERT)
def show_team(request: MemberRequest) -> HttpResponse:
    hidden_response_ids = get_hidden_response_ids(request.user, request.project)
    context = {
        "progress": get_review_progress(request.project),
        "reviewers": get_reviewer_statistics(request.project, hidden_response_ids),
    }
    return render(request, "annotation/team.html", context)


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def edit_assignment(request: MemberRequest, id: int) -> HttpResponse:
    """Show and save the sub-domains of the membership `id`."""
    membership = get_object_or_404(request.project.memberships, id=id)
    subdomain_names = get_subdomain_names(request.project)
    assigned_subdomains = get_assigned_subdomains(request.project, membership.user) or []
    form = AssignmentForm(get_post_data(request), subdomain_names, assigned_subdomains)
    if form.is_valid():
        assign_subdomains(membership, form.cleaned_data["subdomains"] or None, actor=request.user)
        return redirect("team", request.project.slug)
    context = {"form": form, "username": membership.user.username, "has_subdomains": bool(subdomain_names)}
    return render(request, "annotation/assignment.html", context)


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def edit_review_settings(request: MemberRequest) -> HttpResponse:
    form = ReviewQueueForm(get_post_data(request), instance=get_review_queue(request.project))
    if form.is_valid():
        update_review_queue(request.project, ReviewQueueSettings(**form.cleaned_data), actor=request.user)
        messages.success(request, "Saved.")
        return redirect("review-settings", request.project.slug)
    return render(request, "annotation/settings.html", {"form": form})
