"""Pages that start generations, show their results, and edit their prompts."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apter.generation.stages import ROLES
from apter.prompts import get_default_instructions
from criteria.selectors.framework import get_latest_release
from rubrics.actions.generation import start_generation, start_revision
from rubrics.actions.instructions import set_instructions
from rubrics.forms.generation import GenerationForm, InstructionForm
from rubrics.models import Generation, GenerationTask
from rubrics.presenters.generation import compute_unchanged_rate, describe_setup
from rubrics.selectors.costs import compute_generation_cost, estimate_generation_cost, estimate_revision_cost
from rubrics.selectors.generation import get_items_to_revise, get_refiner_statistics, require_default_setup
from rubrics.selectors.queries import get_queries_in_states
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.pagination import paginate
from workspace.web.requests import get_post_data

TRIAL_QUERY_COUNT = 5


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def generate_rubrics(request: MemberRequest) -> HttpResponse:
    """Start a generation on POST. On GET, estimate the cost of the form values in the query string."""
    project = request.project
    is_post = request.method == "POST"
    form_data = request.POST if is_post else request.GET or None
    form = GenerationForm(project, form_data)
    has_field_errors = form.is_bound and not form.is_valid()
    if is_post and not has_field_errors:
        queries = form.get_queries()[: _get_query_limit(request)]
        with add_errors_to_form(form):
            job = start_generation(project, queries, form.get_setup(), actor=request.user)
            return redirect(job.result_url)

    has_model = form["writer"].initial is not None
    estimate = None
    if has_model and not has_field_errors:
        estimate = estimate_generation_cost(project, form.get_queries(), form.get_setup())
    context = {
        "form": form,
        "has_model": has_model,
        "release": get_latest_release(project),
        "estimate": estimate,
        "trial_query_count": TRIAL_QUERY_COUNT,
    }
    return render(request, "rubrics/generate.html", context)


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def revise_items(request: MemberRequest, kind: Generation.Kind) -> HttpResponse:
    """Estimate, or start on POST, a generation of `kind` that links items to criteria or rewrites stale items."""
    project = request.project
    if request.method == "POST":
        job = start_revision(project, kind, _get_query_limit(request), actor=request.user)
        return redirect(job.result_url)
    setup = require_default_setup(project)
    items = get_items_to_revise(project, kind)
    context = {
        "kind": kind,
        "item_count": items.count(),
        "estimate": estimate_revision_cost(project, kind, items, setup),
        "trial_query_count": TRIAL_QUERY_COUNT,
    }
    return render(request, "rubrics/revise.html", context)


@require_project_role(get=Role.VIEWER)
def show_generation(request: MemberRequest, id: int) -> HttpResponse:
    generation = get_object_or_404(request.project.generations.select_related("job"), id=id)
    tasks_with_errors_first = generation.tasks.select_related("query").order_by("-error_message", "id")
    refiner_statistics = get_refiner_statistics(generation)
    context = {
        "generation": generation,
        "setup_description": describe_setup(generation),
        "page": paginate(request, tasks_with_errors_first),
        "cost_estimate": compute_generation_cost(generation),
        "refiner_statistics": refiner_statistics,
        "unchanged_rate": compute_unchanged_rate(refiner_statistics),
        "missing_rubric_count": get_queries_in_states(request.project, "missing").count(),
    }
    return render(request, "rubrics/generation.html", context)


@require_project_role(get=Role.VIEWER)
def list_stages(request: MemberRequest, id: int) -> HttpResponse:
    task = get_object_or_404(GenerationTask, id=id, generation__project=request.project)
    return render(request, "rubrics/stages.html", {"task": task})


@require_project_role(get=Role.VIEWER, post=Role.EXPERT)
def edit_prompts(request: MemberRequest) -> HttpResponse:
    """Show the instructions of the generation role `?role=` with their history, and save a new version on POST."""
    project = request.project
    role_name = request.GET.get("role", ROLES[0])
    role = next((role for role in ROLES if role == role_name), None)
    if not role:
        raise Http404
    versions = list(project.instructions.filter(role=role).select_related("author").order_by("-number"))
    custom_text = versions[0].text if versions else ""
    current_text = custom_text or get_default_instructions(role)
    form = InstructionForm(get_post_data(request), initial={"text": current_text})
    if form.is_valid():
        set_instructions(project, role, form.cleaned_data["text"], actor=request.user)
        messages.success(request, "Saved. Jobs started from now on use it.")
        return redirect(request.get_full_path())
    context = {
        "roles": ROLES,
        "selected_role": role,
        "form": form,
        "current_text": current_text,
        "is_customized": bool(custom_text),
        "versions": versions,
    }
    return render(request, "rubrics/prompts.html", context)


def _get_query_limit(request: MemberRequest) -> int | None:
    """Return TRIAL_QUERY_COUNT if the trial button submitted the form, or else None for all queries."""
    return TRIAL_QUERY_COUNT if "trial" in request.POST else None
