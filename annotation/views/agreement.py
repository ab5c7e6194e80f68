"""The pages that compare judges with reviewers."""

from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render

from annotation.presenters.agreement import build_agreement_report, build_comparison_rows
from annotation.selectors.agreement import LabelSet
from apter.text import replace_nul_characters
from criteria.selectors.framework import UNASSIGNED, get_criterion_names
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.pagination import paginate


@require_project_role(get=Role.VIEWER)
def show_agreement(request: MemberRequest) -> HttpResponse:
    criterion = _parse_criterion(request.GET)
    hidden_response_ids = get_hidden_response_ids(request.user, request.project)
    report = build_agreement_report(request.project, hidden_response_ids, criterion)
    context = {
        "judges": report.judges,
        "reviewer_pairs": report.reviewer_pairs,
        "reviewer_alpha": report.reviewer_alpha,
        "tie_count": report.tie_count,
        "criterion": criterion,
        "criterion_names": get_criterion_names(request.project),
    }
    return render(request, "annotation/agreement.html", context)


@require_project_role(get=Role.VIEWER)
def list_agreement_cases(request: MemberRequest, id: int) -> HttpResponse:
    """List the comparisons behind one metric of the judge `id`.

    The parameters `judge` and `reviewers` ("met" or "unmet") filter by verdict. `sighted` selects non-blind labels.
    """
    judge = get_object_or_404(request.project.judges, id=id)
    label_set = LabelSet(
        request.project,
        get_hidden_response_ids(request.user, request.project),
        independent="sighted" not in request.GET,
        criterion=_parse_criterion(request.GET),
    )
    comparisons = [
        comparison
        for comparison in label_set.compare_with_judge(judge)
        if _is_selected_verdict(comparison.pair.judge, request.GET.get("judge"))
        and _is_selected_verdict(comparison.pair.reviewer, request.GET.get("reviewers"))
    ]
    page = paginate(request, comparisons)
    context = {"judge": judge, "page": page, "rows": build_comparison_rows(request.project, page)}
    return render(request, "annotation/agreement_cases.html", context)


def _parse_criterion(params: QueryDict) -> str | None:
    """Return the `criterion` parameter: None if it is missing, and the empty ID for items without a criterion."""
    criterion = replace_nul_characters(params.get("criterion", ""))
    if criterion == UNASSIGNED:
        return ""
    return criterion or None


def _is_selected_verdict(met: bool, filter_value: str | None) -> bool:
    verdict_name = "met" if met else "unmet"
    return filter_value in (None, verdict_name)
