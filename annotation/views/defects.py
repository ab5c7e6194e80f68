"""The list of defects, and an expert's decisions on them."""

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from annotation.actions.defects import dismiss_defect, resolve_item_defect
from annotation.forms import ItemTextForm, require_valid_form
from annotation.selectors.defects import count_defects_by_level, get_defects
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.pagination import paginate


@require_project_role(get=Role.VIEWER)
def list_defects(request: MemberRequest) -> HttpResponse:
    """List the rubric and item defects, open ones first, below the counts for all four levels."""
    project = request.project
    hidden_response_ids = get_hidden_response_ids(request.user, project)
    defects = get_defects(project).select_related("hold__query__rubric", "proposal").order_by("hold__released", "-id")
    context = {
        "page": paginate(request, defects),
        "counts": count_defects_by_level(project, hidden_response_ids),
        "hidden_response_ids": hidden_response_ids,
        "reports": project.mode_reports.filter(is_open=True),
        "judge": project.judges.order_by("-is_active", "-id").first(),
    }
    return render(request, "annotation/defects.html", context)


@require_project_role(post=Role.EXPERT)
def update_defect(request: MemberRequest, id: int) -> HttpResponse:
    """Dismiss the defect `id`, remove its item, or replace the item's text, by the button that was pressed."""
    defect = get_object_or_404(get_defects(request.project), id=id)
    if "dismiss" in request.POST:
        dismiss_defect(defect, actor=request.user)
        messages.success(request, "The defect is closed, and the rubric stays as it is.")
    else:
        new_text = "" if "remove" in request.POST else _parse_item_text(request.POST)
        resolve_item_defect(defect, new_text, actor=request.user)
        messages.success(request, "The rubric is changed. The defect closes once its responses are judged again.")
    return redirect("defects", request.project.slug)


def _parse_item_text(post_data: QueryDict) -> str:
    form = ItemTextForm(post_data)
    require_valid_form(form)
    return form.cleaned_data["text"]
