"""The project overview, the failure dashboard, and the comparison of runs."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from annotation.selectors.aggregates import get_corrected_failure_rates
from apter.errors import InvalidInputError
from criteria.selectors.framework import get_criterion_names
from judging.selectors.aggregates import get_failure_rates, get_non_rollout_models
from judging.selectors.visibility import get_hidden_response_ids
from rubrics.selectors.aggregates import get_state_counts
from training.actions.failure_statistics import load_deficiencies, load_failure_statistics
from training.forms import SETTING_NAMES
from training.models import Run
from training.presenters.advice import recommend_next_action
from training.presenters.charts import build_gap_chart, build_progress_charts
from training.presenters.checklist import build_checklist
from training.presenters.comparison import build_criterion_rows, build_setting_rows
from training.presenters.failure_rates import build_failure_rate_rows
from training.presenters.heatmap import build_heatmap_rows
from training.selectors.deficiencies import rank_deficiencies
from training.selectors.evaluation_metrics import compute_latest_evaluation_average
from training.selectors.judge_trust import JudgeTrust
from training.selectors.progress import get_project_progress
from training.selectors.runs import get_runs
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.requests import parse_id

MAX_SUMMARY_CRITERIA = 3
MAX_DASHBOARD_CRITERIA = 12
MAX_COMPARED_RUNS = 5


@require_project_role(get=Role.VIEWER)
def show_overview(request: MemberRequest) -> HttpResponse:
    """Show the project's progress, and a summary of its latest run that is not a control."""
    project = request.project
    hidden_response_ids = get_hidden_response_ids(request.user, project)
    state_counts = get_state_counts(project)
    run = get_runs(project).exclude(settings__method="control").first()
    progress = get_project_progress(project, state_counts, hidden_response_ids)
    context: dict[str, Any] = {
        "progress": progress,
        "checklist": build_checklist(progress, has_run=run is not None),
        "state_counts": state_counts,
        "run": run,
    }
    if run:
        context |= _build_run_summary_context(run, hidden_response_ids)
    return render(request, "training/overview.html", context)


@require_project_role(get=Role.VIEWER)
def show_dashboard(request: MemberRequest) -> HttpResponse:
    """Show the failures of run `?run`, or the latest. With no runs or `?responses`, show those of judged responses."""
    runs = list(get_runs(request.project))
    hidden_response_ids = get_hidden_response_ids(request.user, request.project)
    if not runs or "responses" in request.GET:
        return _render_response_failures(request, runs, hidden_response_ids)
    run_number = parse_id(request.GET, "run")
    run = next((run for run in runs if run.number == run_number), runs[0])
    statistics = load_failure_statistics(run)
    trust = JudgeTrust(run, hidden_response_ids)
    deficiencies = rank_deficiencies(run, statistics, trust)
    phase_gaps = trust.compute_phase_gaps()
    context = {
        "runs": runs,
        "run": run,
        "is_judge_trusted": trust.overall.trusted,
        "deficiencies": deficiencies if "all" in request.GET else deficiencies[:MAX_DASHBOARD_CRITERIA],
        "criterion_count": len(deficiencies),
        "heatmap_rows": build_heatmap_rows(run, statistics, toggled_keys=request.GET.getlist("fold")),
        "charts": build_progress_charts([run]),
        "phase_gaps": phase_gaps,
        "gap_chart": build_gap_chart(run, phase_gaps),
    }
    return render(request, "training/dashboard.html", context)


@require_project_role(get=Role.VIEWER)
def compare_runs(request: MemberRequest) -> HttpResponse:
    """Show the runs whose numbers are in `?run` side by side."""
    requested_numbers = request.GET.getlist("run")
    hidden_response_ids = get_hidden_response_ids(request.user, request.project)
    runs = [run for run in get_runs(request.project).reverse() if str(run.number) in requested_numbers]
    if not 2 <= len(runs) <= MAX_COMPARED_RUNS:
        raise InvalidInputError(f"Select 2 to {MAX_COMPARED_RUNS} runs to compare.")
    context = {
        "runs": runs,
        "charts": build_progress_charts(runs),
        "evaluation_averages": [compute_latest_evaluation_average(run, hidden_response_ids) for run in runs],
        "criterion_rows": build_criterion_rows({run: load_deficiencies(run, hidden_response_ids) for run in runs}),
        "setting_rows": build_setting_rows(runs, SETTING_NAMES),
    }
    return render(request, "training/compare.html", context)


def _build_run_summary_context(run: Run, hidden_response_ids: list[int]) -> dict[str, Any]:
    """Build the context of `training/partials/run_summary.html`."""
    deficiencies = load_deficiencies(run, hidden_response_ids)
    evaluation_average = compute_latest_evaluation_average(run, hidden_response_ids)
    failing = [deficiency for deficiency in deficiencies if deficiency.is_persistent or deficiency.state == "failing"]
    repaired = [deficiency for deficiency in deficiencies if deficiency.repair_steps]
    return {
        "failing_deficiencies": failing[:MAX_SUMMARY_CRITERIA],
        "repaired_deficiencies": repaired[:MAX_SUMMARY_CRITERIA],
        "evaluation_average": evaluation_average,
        "advice": recommend_next_action(run, deficiencies, evaluation_average),
    }


def _render_response_failures(request: MemberRequest, runs: list[Run], hidden_response_ids: list[int]) -> HttpResponse:
    """Render the failure rates in the judged responses of the model `?model`, or of all models."""
    project = request.project
    model_names = get_non_rollout_models(project)
    selected_model = request.GET.get("model", "")
    if selected_model not in model_names:
        selected_model = ""
    rates = get_failure_rates(project, selected_model, hidden_response_ids)
    corrected_pairs, has_imported_labels = get_corrected_failure_rates(project, selected_model, hidden_response_ids)
    corrected_rates = dict(corrected_pairs)
    context = {
        "runs": runs,
        "model_names": model_names,
        "selected_model": selected_model,
        "rows": build_failure_rate_rows(rates, corrected_rates, get_criterion_names(project)),
        "overall_corrected": corrected_rates.get(None),
        "has_imported_labels": has_imported_labels,
    }
    return render(request, "training/failure_rates.html", context)
