"""The pages that configure, check and launch a run."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apter.training.config import PRESETS
from judging.actions.judges import resolve_judge_choice
from judging.selectors.judge_choices import find_judge_choice_key, list_judge_choices
from training.actions.preflight import start_preflight
from training.actions.runs import launch_control_run, launch_run
from training.forms import LaunchForm
from training.models import RunPreflight
from training.selectors.queries import get_trainable_queries
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.requests import get_post_data, parse_id


@require_project_role(get=Role.ADMIN, post=Role.ADMIN)
def configure_run(request: MemberRequest) -> HttpResponse:
    """Show the launch form, filled from the preset `?preset` or the preflight `?plan`. A POST starts the check."""
    project = request.project
    previous_preflight = project.preflights.filter(id=parse_id(request.GET, "plan") or 0).first()
    has_calibrated_rubrics = get_trainable_queries(project).exists()
    has_taxonomy = project.taxonomies.exists()
    preset_key = request.GET.get("preset", "")
    if preset_key not in PRESETS:
        preset_key = "taxonomy" if has_taxonomy and not has_calibrated_rubrics else "cpu"

    if previous_preflight:
        form = LaunchForm(project, get_post_data(request), previous_preflight.config)
        form.initial["judge"] = _get_judge_choice_key(previous_preflight)
    else:
        form = LaunchForm(project, get_post_data(request), PRESETS[preset_key].config)
    if form.is_valid():
        with add_errors_to_form(form):
            preflight = start_preflight(
                project,
                policy=form.cleaned_data["policy"],
                judge=resolve_judge_choice(form.cleaned_data["judge"]),
                repairer=form.cleaned_data["repairer"],
                config=form.config,
                actor=request.user,
            )
            return redirect("run-preflight", project.slug, preflight.id)
    context = {
        "form": form,
        "presets": PRESETS,
        "selected_preset_key": None if previous_preflight else preset_key,
        "can_train": has_calibrated_rubrics or has_taxonomy,
    }
    return render(request, "training/launch.html", context)


@require_project_role(get=Role.ADMIN, post=Role.ADMIN)
def review_preflight(request: MemberRequest, id: int) -> HttpResponse:
    """Show the findings of a preflight, each with the queries that it lists. A POST launches the run."""
    preflight = get_object_or_404(request.project.preflights.select_related("job", "judge", "run"), id=id)
    if request.method == "POST":
        run = launch_run(preflight, actor=request.user)
        return redirect("run", request.project.slug, run.number)
    findings = preflight.findings or []
    query_ids = [query_id for finding in findings for query_id in finding["queries"]]
    queries_by_id = request.project.queries.in_bulk(query_ids)
    rows = []
    for finding in findings:
        queries = [queries_by_id[query_id] for query_id in finding["queries"] if query_id in queries_by_id]
        rows.append((finding, queries))
    return render(request, "training/preflight.html", {"preflight": preflight, "rows": rows})


@require_project_role(post=Role.ADMIN)
def launch_control(request: MemberRequest, number: int) -> HttpResponse:
    run = get_object_or_404(request.project.runs, number=number)
    control_run = launch_control_run(run, actor=request.user)
    return redirect("run", request.project.slug, control_run.number)


def _get_judge_choice_key(preflight: RunPreflight) -> str | None:
    """Return the form value of the judge that was chosen for `preflight`. A taxonomy classifier wraps that judge."""
    judge = preflight.judge.members[0] if preflight.judge.taxonomy_id else preflight.judge
    return find_judge_choice_key(judge, list_judge_choices(preflight.project))
