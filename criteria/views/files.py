"""Pages that import and export the framework as a file, and add a built-in template."""

import io

from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apter.errors import InvalidInputError
from apter.frameworks.reading import MAX_FRAMEWORK_BYTES, FrameworkFile, read_framework
from apter.frameworks.writing import FRAMEWORK_SERIALIZERS
from apter.text import format_count, replace_nul_characters
from criteria.actions.importing import add_framework_template, import_criteria
from criteria.forms import ImportForm
from criteria.presenters import build_import_preview
from criteria.selectors.framework import get_draft_criteria
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.requests import get_post_data, parse_id


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def upload_framework(request: MemberRequest) -> HttpResponse:
    """Read an uploaded framework file and render its preview, without storing anything."""
    form = ImportForm(get_post_data(request), request.FILES or None)
    if form.is_valid():
        upload = form.cleaned_data["file"]
        with add_errors_to_form(form):
            framework_file = read_framework(upload.read(MAX_FRAMEWORK_BYTES + 1), upload.name)
            return _render_preview(request, framework_file, upload.name, retire_rest=form.cleaned_data["retire_rest"])
    return render(request, "criteria/import.html", {"form": form})


@require_project_role(post=Role.EXPERT)
def confirm_import(request: MemberRequest) -> HttpResponse:
    """Import the criteria that the preview page posts back, or render a new preview if that fails."""
    framework_file = read_framework(request.POST.get("criteria", "").encode(), "preview.json")
    file_name = replace_nul_characters(request.POST.get("name", ""))
    retire_rest = "retire_rest" in request.POST
    try:
        changes = import_criteria(
            request.project,
            framework_file.criteria,
            file_name,
            actor=request.user,
            retire_rest=retire_rest,
            expected_digest=request.POST.get("seen", ""),
        )
    except InvalidInputError as error:
        messages.error(request, str(error))
        return _render_preview(request, framework_file, file_name, retire_rest=retire_rest)
    messages.success(request, f"The draft has {format_count(len(changes), 'change')} from {file_name}.")
    return redirect("framework", request.project.slug)


@require_project_role(post=Role.EXPERT)
def add_template(request: MemberRequest) -> HttpResponse:
    added_count = add_framework_template(request.project, request.POST.get("starter", ""), actor=request.user)
    messages.success(request, f"Added {format_count(added_count, 'model-generated criterion')} to the draft.")
    return redirect("framework", request.project.slug)


@require_project_role(get=Role.VIEWER)
def export_framework(request: MemberRequest) -> FileResponse:
    """Download the release whose number is `?release=`, or else the draft, in the format `?format=`."""
    project = request.project
    file_format = request.GET.get("format", "xlsx")
    if file_format not in FRAMEWORK_SERIALIZERS:
        raise Http404
    release_number = parse_id(request.GET, "release")
    if release_number:
        criteria = list(get_object_or_404(project.releases, number=release_number).criteria.values())
        file_name = f"{project.slug}-release-{release_number}.{file_format}"
    else:
        criteria = get_draft_criteria(project)
        file_name = f"{project.slug}-draft.{file_format}"
    content = FRAMEWORK_SERIALIZERS[file_format](criteria)
    return FileResponse(io.BytesIO(content), as_attachment=True, filename=file_name)


def _render_preview(
    request: MemberRequest, framework_file: FrameworkFile, file_name: str, *, retire_rest: bool
) -> HttpResponse:
    preview = build_import_preview(request.project, framework_file, file_name, retire_rest=retire_rest)
    return render(request, "criteria/import_preview.html", {"preview": preview})
