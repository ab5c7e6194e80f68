"""The list of projects, and a project's settings and audit trail."""

from copy import copy

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from workspace.actions.projects import create_project, update_project_settings
from workspace.forms.projects import AuditFilterForm, ProjectForm, ProjectSettingsForm
from workspace.models import Role
from workspace.selectors.audit import get_audit_entries
from workspace.selectors.permissions import require_site_admin
from workspace.selectors.projects import get_user_projects
from workspace.web.access import MemberRequest, UserRequest, require_project_role
from workspace.web.forms import add_errors_to_form, get_valid_filters
from workspace.web.pagination import paginate_large_list
from workspace.web.requests import get_post_data


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def list_projects(request: UserRequest) -> HttpResponse:
    """Show the user's projects. A site admin's POST creates one."""
    if request.method == "POST":
        require_site_admin(request.user)
    form = ProjectForm(get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            new_project = create_project(form.cleaned_data["name"], actor=request.user)
            return redirect("overview", new_project.slug)
    projects = get_user_projects(request.user)
    has_example = any(project.model_generated for project in projects)
    return render(request, "workspace/home.html", {"projects": projects, "form": form, "has_example": has_example})


@require_project_role(get=Role.ADMIN, post=Role.ADMIN, allow_archived=True)
def edit_settings(request: MemberRequest) -> HttpResponse:
    # Validation writes to the form's instance. With a copy, the rest of the page does not show rejected values.
    form = ProjectSettingsForm(get_post_data(request), instance=copy(request.project))
    if form.is_valid():
        with add_errors_to_form(form):
            update_project_settings(request.project, actor=request.user, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect("project-settings", request.project.slug)
    return render(request, "workspace/settings.html", {"form": form})


@require_project_role(get=Role.ADMIN)
def list_audit_entries(request: MemberRequest) -> HttpResponse:
    form = AuditFilterForm(request.GET)
    filters = get_valid_filters(form)
    entries = get_audit_entries(request.project, username=filters.get("who", ""), include_reviews="reviews" in filters)
    return render(request, "workspace/audit.html", {"form": form, "page": paginate_large_list(request, entries)})
