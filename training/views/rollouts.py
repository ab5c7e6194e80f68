"""The pages that list a run's stored rollouts and SFT samples."""

from django.http import HttpResponse
from django.shortcuts import render

from apter.text import replace_nul_characters
from criteria.selectors.framework import UNASSIGNED, get_criterion_names
from judging.selectors.visibility import get_hidden_response_ids
from training.actions.failure_statistics import load_failure_statistics
from training.models import Run
from training.presenters.heatmap import RowSelection, find_group
from training.presenters.rollouts import build_rollout_rows, build_sample_rows
from training.selectors.rollouts import (
    filter_heatmap_rollouts,
    filter_review_rollouts,
    get_visible_rollouts,
    get_visible_sft_samples,
)
from training.views.runs import get_run_or_404
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.pagination import paginate
from workspace.web.requests import parse_id


@require_project_role(get=Role.VIEWER)
def list_rollouts(request: MemberRequest, number: int) -> HttpResponse:
    """List the rollouts of a heat map row in steps `?first` to `?last`. With no row, list those stored for review."""
    run = get_run_or_404(request, number)
    first_step = parse_id(request.GET, "first")
    last_step = parse_id(request.GET, "last")
    selection = _parse_row_selection(request, run)
    rollouts = get_visible_rollouts(run, get_hidden_response_ids(request.user, request.project))
    rollouts = rollouts.filter(step__number__range=(first_step or 1, last_step or run.config.steps))
    rollouts = filter_heatmap_rollouts(rollouts, selection.criteria) if selection else filter_review_rollouts(rollouts)
    page = paginate(request, rollouts.select_related("step", "response__query").defer("step__failure_counts"))
    context = {
        "run": run,
        "row_name": selection.name if selection else "",
        "page": page,
        "rows": build_rollout_rows(page, only_own_criterion=selection is not None),
        "first_step": first_step,
        "last_step": last_step,
    }
    return render(request, "training/rollouts.html", context)


@require_project_role(get=Role.VIEWER)
def list_sft_samples(request: MemberRequest, number: int) -> HttpResponse:
    """List the accepted and rejected SFT samples of a run, optionally for one heat map row and one `?step`."""
    run = get_run_or_404(request, number)
    samples = get_visible_sft_samples(run, get_hidden_response_ids(request.user, request.project))
    selection = _parse_row_selection(request, run)
    if selection:
        samples = samples.filter(criterion__in=selection.criteria)
    step_number = parse_id(request.GET, "step")
    if step_number:
        samples = samples.filter(step__number=step_number)
    samples = samples.select_related("step__repair", "rubric__query").defer("step__failure_counts")
    page = paginate(request, samples.order_by("-step__number", "rejection_reason", "id"))
    context = {
        "run": run,
        "page": page,
        "rows": build_sample_rows(run, page),
        "criterion_names": get_criterion_names(request.project),
    }
    return render(request, "training/samples.html", context)


def _parse_row_selection(request: MemberRequest, run: Run) -> RowSelection | None:
    """Return the heat map row that `?criterion` or `?group` selects, if any."""
    criterion = replace_nul_characters(request.GET.get("criterion", ""))
    if criterion:
        criterion_id = "" if criterion == UNASSIGNED else criterion
        name = get_criterion_names(request.project).get(criterion_id, criterion_id)
        return RowSelection(name, [criterion_id])
    if "group" in request.GET:
        return find_group(run, load_failure_statistics(run), request.GET["group"])
    return None
