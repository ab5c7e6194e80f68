"""The pages that list, start and show evaluations."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from judging.actions.judges import resolve_judge_choice
from judging.selectors.visibility import get_hidden_response_ids
from training.actions.evaluations import start_evaluation
from training.forms import EvaluationForm
from training.selectors.evaluation_metrics import EvaluationMetrics
from training.selectors.model_choices import format_snapshot_key
from training.selectors.queries import get_held_out_queries
from training.selectors.runs import get_snapshots
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.pagination import paginate
from workspace.web.requests import get_post_data, parse_id


@require_project_role(get=Role.VIEWER)
def list_evaluations(request: MemberRequest) -> HttpResponse:
    page = paginate(request, request.project.evaluations.select_related("job", "judge"))
    hidden_response_ids = get_hidden_response_ids(request.user, request.project)
    averages = [EvaluationMetrics(evaluation, hidden_response_ids).compute_average() for evaluation in page]
    context = {
        "page": page,
        "rows": list(zip(page, averages, strict=True)),
        "has_active_evaluation": any(evaluation.job.is_active for evaluation in page),
    }
    return render(request, "training/evaluations.html", context)


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def create_evaluation(request: MemberRequest) -> HttpResponse:
    form = EvaluationForm(request.project, get_post_data(request), initial=_get_initial_values(request))
    if form.is_valid():
        with add_errors_to_form(form):
            evaluation = start_evaluation(
                request.project,
                subject=form.cleaned_data["subject"],
                base=form.cleaned_data["base"],
                judge=resolve_judge_choice(form.cleaned_data["judge"]),
                sampling=form.build_sampling_config(),
                actor=request.user,
            )
            return redirect("evaluation", request.project.slug, evaluation.id)
    context = {"form": form, "has_held_out_queries": get_held_out_queries(request.project).exists()}
    return render(request, "training/new_evaluation.html", context)


@require_project_role(get=Role.VIEWER)
def show_evaluation(request: MemberRequest, id: int) -> HttpResponse:
    evaluation = get_object_or_404(request.project.evaluations.select_related("job", "judge"), id=id)
    metrics = EvaluationMetrics(evaluation, get_hidden_response_ids(request.user, request.project))
    return render(request, "training/evaluation.html", {"evaluation": evaluation, "metrics": metrics})


def _get_initial_values(request: MemberRequest) -> dict[str, Any]:
    """Return the form values that select the snapshot `?snapshot`, or else the project's latest."""
    snapshots = get_snapshots(request.project).order_by("-id")
    requested_id = parse_id(request.GET, "snapshot") or 0
    snapshot = snapshots.filter(id=requested_id).first() or snapshots.first()
    if not snapshot:
        return {}
    return {"subject": format_snapshot_key(snapshot), "max_tokens": snapshot.run.config.max_completion_length}
