"""Pages that list, combine and activate judges."""

from typing import Literal

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from judging.actions.judge_versions import promote_judge
from judging.actions.judges import combine_judge_choices
from judging.forms.judges import CascadeForm, PanelForm
from judging.presenters.tables import build_judge_rows
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.requests import get_post_data


@require_project_role(get=Role.VIEWER)
def list_judges(request: MemberRequest) -> HttpResponse:
    return render(request, "judging/judges.html", {"judge_rows": build_judge_rows(request.project)})


@require_project_role(get=Role.ADMIN, post=Role.ADMIN)
def add_combined_judge(request: MemberRequest, kind: Literal["cascade", "panel"]) -> HttpResponse:
    form_class = CascadeForm if kind == "cascade" else PanelForm
    form = form_class(request.project, get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            judge = combine_judge_choices(
                request.project,
                choices=form.get_member_choices(),
                name=form.cleaned_data["name"],
                confidence=form.cleaned_data.get("confidence"),
                actor=request.user,
            )
            messages.success(request, f"{judge.name} can now be chosen wherever a judge is.")
            return redirect("judges", request.project.slug)
    return render(request, "judging/new_judge.html", {"form": form, "kind": kind})


@require_project_role(post=Role.ADMIN)
def activate_judge(request: MemberRequest, judge_id: int) -> HttpResponse:
    judge = get_object_or_404(request.project.judges, id=judge_id)
    job = promote_judge(judge, actor=request.user)
    return redirect("job", request.project.slug, job.id)
