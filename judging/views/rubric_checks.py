"""Pages and fragments that check rubrics against verdicts."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from apter.scoring import score
from judging.actions.judges import resolve_judge_choice
from judging.actions.previews import start_preview
from judging.forms.responses import PreviewForm
from judging.models import RubricPreview
from judging.presenters.tables import build_preview_rows
from judging.selectors.statistics import MIN_UNIFORM_RESPONSE_COUNT, get_uniform_items
from judging.selectors.visibility import get_hidden_response_ids
from rubrics.models import Rubric
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.pagination import paginate
from workspace.web.requests import get_post_data, parse_id


@require_project_role(get=Role.VIEWER)
def list_flagged_rubrics(request: MemberRequest) -> HttpResponse:
    """List the queries whose rubric has warnings or, with the `uniform` parameter, the items that never vary."""
    project = request.project
    shows_uniform_items = "uniform" in request.GET
    if shows_uniform_items:
        rows = get_uniform_items(project, hidden_response_ids=get_hidden_response_ids(request.user, project))
    else:
        rows = project.queries.exclude(rubric=None).exclude(rubric__warnings=[]).select_related("rubric").order_by("id")
    context = {
        "page": paginate(request, rows),
        "shows_uniform_items": shows_uniform_items,
        "min_response_count": MIN_UNIFORM_RESPONSE_COUNT,
    }
    return render(request, "judging/rubric_checks.html", context)


@require_project_role(get=Role.VIEWER)
def list_uniform_items(request: MemberRequest, query_id: int) -> HttpResponse:
    """Render a query's items that all responses pass or fail, as a fragment of the rubric's page."""
    query = get_object_or_404(request.project.queries, id=query_id)
    hidden_response_ids = get_hidden_response_ids(request.user, request.project)
    uniform_items = get_uniform_items(request.project, query.id, hidden_response_ids)
    return render(request, "judging/partials/uniform_items.html", {"uniform_items": uniform_items})


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def preview_rubric(request: MemberRequest, rubric_id: int) -> HttpResponse:
    """Render the preview fragment of a rubric's page: the form, or the preview that was started or is polled."""
    rubric = get_object_or_404(Rubric, id=rubric_id, query__project=request.project)
    form = PreviewForm(request.project, get_post_data(request))
    preview: RubricPreview | None
    if form.is_valid():
        judge = resolve_judge_choice(form.cleaned_data["judge"])
        preview = start_preview(rubric, form.cleaned_data["text"], judge, actor=request.user)
    else:
        preview = rubric.previews.filter(id=parse_id(request.GET, "preview") or 0).first()
    if preview is None:
        return render(request, "judging/partials/preview_form.html", {"form": form})
    preview_rows = build_preview_rows(preview)
    context = {
        "preview": preview,
        "preview_rows": preview_rows,
        "score": score((row.item.weight, row.verdict.met) for row in preview_rows),
    }
    return render(request, "judging/partials/preview.html", context)
