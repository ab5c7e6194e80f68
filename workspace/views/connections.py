"""Pages for a project's model connections."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apter.presets import DEMO_MODELS
from workspace.actions.connections import add_cpu_preset, remove_connection, save_connection, start_connection_check
from workspace.forms.connections import ConnectionForm
from workspace.models import Connection, Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.requests import get_post_data


@require_project_role(get=Role.ADMIN)
def list_connections(request: MemberRequest) -> HttpResponse:
    connections = request.project.connections.all()
    connected_models = {connection.model for connection in connections}
    context = {"connections": connections, "has_cpu_preset": connected_models.issuperset(DEMO_MODELS)}
    return render(request, "workspace/models.html", context)


@require_project_role(get=Role.ADMIN, post=Role.ADMIN)
def edit_connection(request: MemberRequest, id: int | None = None) -> HttpResponse:
    """Edit or remove the connection `id`, or add one if there is no `id`."""
    project = request.project
    connection = get_object_or_404(project.connections, id=id) if id else Connection(project=project)
    if id and "remove" in request.POST:
        remove_connection(connection, actor=request.user)
        return redirect("models", project.slug)
    form = ConnectionForm(get_post_data(request), instance=connection)
    if form.is_valid():
        with add_errors_to_form(form):
            save_connection(form.save(commit=False), actor=request.user)
            return redirect("models", project.slug)
    return render(request, "workspace/model_form.html", {"form": form, "is_editing": bool(id)})


@require_project_role(post=Role.ADMIN)
def request_connection_check(request: MemberRequest, id: int) -> HttpResponse:
    connection = get_object_or_404(request.project.connections, id=id)
    start_connection_check(connection, actor=request.user)
    return redirect("models", request.project.slug)


@require_project_role(post=Role.ADMIN)
def add_preset_connections(request: MemberRequest) -> HttpResponse:
    add_cpu_preset(request.project, actor=request.user)
    return redirect("models", request.project.slug)
