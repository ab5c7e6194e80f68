"""Pages for imports, exports, project archives and erasure, and the public downloads."""

from importlib.resources import files

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from apter.cases import Case
from apter.errors import InvalidInputError
from exchange.actions.archives import import_project_archive
from exchange.actions.erasure import delete_project, erase_query
from exchange.actions.example import create_example_project
from exchange.actions.exports import export_project
from exchange.actions.uploads import create_upload, start_import, start_preview
from exchange.forms import ExportForm, ImportOptionsForm, ProjectArchiveForm, UploadForm
from exchange.models import ImportOptions, ImportPreview
from exchange.presenters import (
    build_export_response,
    format_column_mapping,
    format_erasure_message,
    format_preview_counts,
)
from exchange.selectors.exports import ExportOptions
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.selectors.permissions import require_site_admin
from workspace.web.access import MemberRequest, UserRequest, require_project_role
from workspace.web.forms import add_errors_to_form, get_valid_filters
from workspace.web.requests import get_post_data


@require_project_role(get=Role.ADMIN, post=Role.ADMIN)
def show_import_export(request: MemberRequest) -> HttpResponse:
    """Show the upload and export forms. A valid upload starts its preview."""
    form = UploadForm(get_post_data(request), request.FILES or None)
    if form.is_valid():
        with add_errors_to_form(form):
            upload = create_upload(request.project, form.cleaned_data["file"] or form.cleaned_data["data_set"])
            start_preview(upload, ImportOptions(), actor=request.user)
            return redirect("upload", request.project.slug, upload.id)
    context = {
        "form": form,
        "export_form": ExportForm(),
        "hidden_response_count": len(get_hidden_response_ids(request.user, request.project)),
    }
    return render(request, "exchange/import_export.html", context)


@require_project_role(get=Role.ADMIN, post=Role.ADMIN)
def show_upload(request: MemberRequest, id: int) -> HttpResponse:
    """Show an upload's preview. A POST starts its import, or a new preview if the columns were changed."""
    upload = get_object_or_404(request.project.uploads, id=id)
    preview = ImportPreview.model_validate(upload.preview or {})
    if "columns" in request.GET and preview.columns:
        return _build_attachment(preview.columns.model_dump_json(indent=2, exclude_defaults=True), "columns.json")
    form = ImportOptionsForm(preview, ImportOptions(**upload.options), get_post_data(request))
    if form.is_valid() and upload.preview is not None:
        options = form.build_options(skip_bad_rows="skip" in request.POST)
        if options.columns != preview.columns or "preview" in request.POST:
            start_preview(upload, options, actor=request.user)
            return redirect("upload", request.project.slug, upload.id)
        job = start_import(upload, options, actor=request.user)
        return redirect("job", request.project.slug, job.id)
    context = {
        "upload": upload,
        "preview": preview,
        "record_summary": format_preview_counts(preview),
        "column_summary": format_column_mapping(preview),
        "form": form,
    }
    return render(request, "exchange/upload.html", context)


@require_project_role(get=Role.ADMIN)
def download_export(request: MemberRequest) -> HttpResponseBase:
    form = ExportForm(request.GET)
    if not form.is_valid():
        raise InvalidInputError("There is no such format or split.")
    options = ExportOptions(**get_valid_filters(form))
    file = export_project(request.project, options, actor=request.user)
    return build_export_response(request.project, options.format, file)


@login_required
def import_project(request: UserRequest) -> HttpResponse:
    """Show the form for a project archive, and import the one that a site admin posts."""
    require_site_admin(request.user)
    form = ProjectArchiveForm(get_post_data(request), request.FILES or None)
    if form.is_valid():
        with add_errors_to_form(form):
            project = import_project_archive(
                form.cleaned_data["file"], form.cleaned_data["new_name"], actor=request.user
            )
            messages.success(
                request,
                "Imported. Under Users, reactivate the accounts that came with it and send their owners a password "
                "link. Then invite the members, and give the models their API keys.",
            )
            return redirect("overview", project.slug)
    return render(request, "exchange/import_project.html", {"form": form})


@login_required
@require_POST
def open_example_project(request: UserRequest) -> HttpResponse:
    require_site_admin(request.user)
    project = create_example_project(actor=request.user)
    return redirect("overview", project.slug)


@require_safe
def get_case_schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(Case.model_json_schema(), json_dumps_params={"indent": 2})


@require_safe
def download_verl_reward(request: HttpRequest) -> HttpResponse:
    source_code = (files("apter") / "verl_reward.py").read_text(encoding="utf-8")
    return _build_attachment(source_code, "apter_reward.py")


@require_project_role(get=Role.ADMIN, post=Role.ADMIN, allow_archived=True)
def confirm_query_erasure(request: MemberRequest, id: int) -> HttpResponse:
    """Ask for confirmation, and erase the query on a POST."""
    query = get_object_or_404(request.project.queries, id=id)
    if request.method != "POST":
        return render(request, "exchange/erase_query.html", {"query": query})
    mined_mode_ids = erase_query(query, actor=request.user)
    messages.success(request, format_erasure_message(mined_mode_ids))
    return redirect("rubrics", request.project.slug)


@require_project_role(post=Role.ADMIN, allow_archived=True)
def submit_project_deletion(request: MemberRequest) -> HttpResponse:
    delete_project(request.project, request.POST.get("name", ""), actor=request.user)
    messages.success(request, f"{request.project.name} is deleted.")
    return redirect("home")


def _build_attachment(text: str, filename: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(as_attachment=True, filename=filename)}
    return HttpResponse(text, "text/plain; charset=utf-8", headers=headers)
