"""Pages for one failure mode, and for the traces that a metric was computed on."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from apter.text import replace_nul_characters
from judging.selectors.visibility import get_hidden_response_ids
from judging.taxonomy.actions.modes import merge_modes, save_mode, set_mode_enabled
from judging.taxonomy.actions.proposals import start_proposing
from judging.taxonomy.forms import ModeForm
from judging.taxonomy.selectors import (
    compute_taxonomy_metrics,
    get_held_out_responses,
    get_latest_classifier_judge,
    list_source_traces,
)
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.pagination import paginate
from workspace.web.requests import get_post_data, parse_id


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def add_mode(request: MemberRequest) -> HttpResponse:
    form = ModeForm(get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            mode = save_mode(request.project, mode_id="", actor=request.user, **form.cleaned_data)
            return redirect("mode", request.project.slug, mode.id)
    return render(request, "judging/taxonomy/new_mode.html", {"form": form})


@require_project_role(get=Role.VIEWER, post=Role.EXPERT)
def edit_mode(request: MemberRequest, mode_id: str) -> HttpResponse:
    """Show a mode of the latest version, and handle the page's edit form and its buttons."""
    project = request.project
    version = project.taxonomies.first()
    if version is None or mode_id not in version.modes:
        raise Http404(f"The latest taxonomy version has no mode {mode_id}.")
    button_response = _handle_mode_button(request, mode_id)
    if button_response:
        return button_response

    mode = version.modes[mode_id]
    form = ModeForm(get_post_data(request), initial=mode.model_dump() | {"expected_fingerprint": mode.fingerprint})
    if form.is_valid():
        with add_errors_to_form(form):
            save_mode(project, mode_id, actor=request.user, **form.cleaned_data)
            return redirect("mode", project.slug, mode_id)
        # The form now shows the conflict, so a second submission may overwrite the other user's edit.
        form.data = request.POST.dict() | {"expected_fingerprint": mode.fingerprint}

    hidden_response_ids = get_hidden_response_ids(request.user, project)
    other_modes = [other_mode for other_mode in version.content.enabled_modes if other_mode != mode]
    context = {
        "form": form,
        "mode": mode,
        "rates": compute_taxonomy_metrics(version, hidden_response_ids).compute_mode_rates(mode),
        "merge_targets": sorted(other_modes, key=lambda other_mode: other_mode.keyword != mode.keyword),
        "source_traces": list_source_traces(project, mode, hidden_response_ids),
        "reports": project.mode_reports.filter(mode=mode_id, is_open=True),
        "proposal": project.proposals.filter(mode=mode_id).first(),
    }
    return render(request, "judging/taxonomy/mode.html", context)


@require_project_role(get=Role.VIEWER)
def list_held_out_traces(request: MemberRequest) -> HttpResponse:
    """List the wrong held-out traces, or the correct ones with the `correct` parameter, for a `judge` and `mode`."""
    project = request.project
    judge_id = parse_id(request.GET, "judge")
    judge = project.judges.filter(id=judge_id or 0).first() or get_latest_classifier_judge(project)
    if judge is None or judge.taxonomy is None:
        return redirect("taxonomy", project.slug)
    mode = judge.taxonomy.modes.get(request.GET.get("mode", ""))
    shows_wrong_traces = "correct" not in request.GET
    hidden_response_ids = get_hidden_response_ids(request.user, project)
    responses = get_held_out_responses(judge, mode, hidden_response_ids, is_wrong=shows_wrong_traces)
    context = {
        "page": paginate(request, responses),
        "mode": mode,
        "judge": judge,
        "shows_wrong_traces": shows_wrong_traces,
    }
    return render(request, "judging/taxonomy/traces.html", context)


def _handle_mode_button(request: MemberRequest, mode_id: str) -> HttpResponse | None:
    """Enable, disable, merge or propose the mode if `request` posts one of those buttons. Else return None."""
    project = request.project
    if "enabled" in request.POST:
        set_mode_enabled(project, mode_id, request.POST["enabled"] == "true", actor=request.user)
        return redirect("mode", project.slug, mode_id)
    if "merge_target" in request.POST:
        target_id = replace_nul_characters(request.POST["merge_target"])
        merge_modes(project, mode_id, target_id, actor=request.user)
        return redirect("mode", project.slug, target_id)
    if "propose" in request.POST:
        start_proposing(project, mode_id, actor=request.user)
        messages.success(request, "It will be among the framework's proposals once a model has placed it in the tree.")
        return redirect("mode", project.slug, mode_id)
    return None
