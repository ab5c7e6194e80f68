"""Pages that start mining and classification jobs."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from judging.actions.judges import resolve_judge_choice
from judging.taxonomy.actions.classification import start_classification
from judging.taxonomy.actions.mining import start_mining
from judging.taxonomy.forms import ClassificationForm, MiningForm
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.requests import get_post_data


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def mine_traces(request: MemberRequest) -> HttpResponse:
    form = MiningForm(request.project, get_post_data(request))
    if form.is_valid():
        start_mining(request.project, form.build_config(), actor=request.user)
        return redirect("taxonomy", request.project.slug)
    return render(request, "judging/taxonomy/mine.html", {"form": form})


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def classify_responses(request: MemberRequest) -> HttpResponse:
    form = ClassificationForm(request.project, get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            judge = resolve_judge_choice(form.cleaned_data["judge"])
            start_classification(judge, form.cleaned_data["only_labelled"], actor=request.user)
            return redirect("taxonomy", request.project.slug)
    return render(request, "judging/taxonomy/classify.html", {"form": form})
