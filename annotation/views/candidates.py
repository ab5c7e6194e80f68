"""The pages that build a candidate judge and show its results."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.actions.candidates import start_candidate
from annotation.forms import CandidateJudgeForm
from annotation.selectors.candidates import annotate_review_fields, get_flipped_verdicts, get_prompt_digests
from apter.judge.calibrated import Calibration
from criteria.selectors.framework import get_criterion_names
from judging.models import Judge
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.pagination import paginate
from workspace.web.requests import get_post_data


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def create_candidate(request: MemberRequest, id: int) -> HttpResponse:
    """Show and submit the options for a candidate that improves the judge `id`."""
    source_judge = get_object_or_404(request.project.judges, id=id)
    if source_judge.taxonomy_id:
        return redirect("taxonomy", request.project.slug)
    form = CandidateJudgeForm(get_post_data(request), source_judge)
    if form.is_valid():
        additional_judges = list(form.cleaned_data.get("additional_judges", []))
        use_few_shot = form.cleaned_data.get("use_few_shot", False)
        with add_errors_to_form(form):
            candidate = start_candidate(source_judge, additional_judges, use_few_shot, actor=request.user)
            return redirect("candidate", request.project.slug, candidate.id)
    return render(request, "annotation/new_candidate.html", {"form": form, "source_judge": source_judge})


@require_project_role(get=Role.VIEWER)
def show_candidate(request: MemberRequest, id: int) -> HttpResponse:
    project = request.project
    candidates = project.candidate_judges.select_related("source_judge", "baseline_judge", "judge", "job")
    candidate = get_object_or_404(candidates, id=id)
    hidden_response_ids = get_hidden_response_ids(request.user, project)
    flipped_verdicts = get_flipped_verdicts(candidate, hidden_response_ids)
    rows = annotate_review_fields(flipped_verdicts).select_related("item_version", "response__query").order_by("id")
    context = {
        "candidate": candidate,
        "judge": candidate.judge,
        "comparison": candidate.comparison,
        "member_weights": _get_member_weights(candidate.judge) if candidate.judge else [],
        "page": paginate(request, rows),
        "flipped_to_met_count": flipped_verdicts.filter(met=True).count(),
        "hidden_prompt_digests": get_prompt_digests(project, hidden_response_ids),
        "criterion_names": get_criterion_names(project),
    }
    return render(request, "annotation/candidate.html", context)


def _get_member_weights(judge: Judge) -> list[tuple[Judge, float]]:
    calibration = Calibration.model_validate(judge.calibration)
    return list(zip(judge.members, calibration.weights, strict=True))
