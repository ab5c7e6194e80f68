"""Pages that start sampling and judging jobs."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from judging.actions.judges import resolve_judge_choice
from judging.actions.judging import start_judging, start_retry
from judging.actions.sampling import start_sampling
from judging.forms.responses import JudgingForm, SamplingForm
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.requests import get_post_data


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def sample_responses(request: MemberRequest) -> HttpResponse:
    form = SamplingForm(request.project, get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            connection = form.cleaned_data["connection"]
            job = start_sampling(request.project, connection, form.build_config(), actor=request.user)
            return redirect("job", request.project.slug, job.id)
    return render(request, "judging/sample_responses.html", {"form": form})


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def judge_responses(request: MemberRequest) -> HttpResponse:
    form = JudgingForm(request.project, get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            judge = resolve_judge_choice(form.cleaned_data["judge"])
            job = start_judging(judge, form.cleaned_data["model"], actor=request.user)
            return redirect("job", request.project.slug, job.id)
    return render(request, "judging/judge_responses.html", {"form": form})


@require_project_role(post=Role.EXPERT)
def retry_unscored_verdicts(request: MemberRequest, judge_id: int) -> HttpResponse:
    judge = get_object_or_404(request.project.judges, id=judge_id)
    start_retry(judge, actor=request.user)
    return redirect("responses", request.project.slug)
