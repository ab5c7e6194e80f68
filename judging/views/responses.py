"""Pages that show responses and their verdicts."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from apter.thinking import split_thinking
from criteria.selectors.framework import get_criterion_names
from judging.forms.responses import ResponseFilterForm
from judging.presenters.tables import build_item_rows
from judging.selectors.calls import get_judge_call
from judging.selectors.responses import get_responses
from judging.selectors.scores import get_scored_checklists, get_scored_responses
from judging.selectors.search import ResponseFilters, filter_responses
from judging.selectors.unscored import summarize_unscored_verdicts
from judging.selectors.verdicts import get_visible_verdicts
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.pagination import paginate_large_list


@require_project_role(get=Role.VIEWER)
def list_responses(request: MemberRequest) -> HttpResponse:
    project = request.project
    form = ResponseFilterForm(request.GET)
    form.set_choices(project)
    filters = form.get_filters()
    hidden_response_ids = get_hidden_response_ids(request.user, project)
    page = paginate_large_list(request, filter_responses(project, filters, hidden_response_ids))
    responses = list(page)
    context = {
        "form": form,
        "page": page,
        "scored_responses": get_scored_responses(responses, hidden_response_ids=hidden_response_ids),
        "checklists": get_scored_checklists(responses, hidden_response_ids),
        "unscored_summaries": summarize_unscored_verdicts(project),
        "is_filtered": filters != ResponseFilters(),
    }
    return render(request, "judging/responses.html", context)


@require_project_role(get=Role.VIEWER)
def show_response(request: MemberRequest, response_id: int) -> HttpResponse:
    project = request.project
    response = get_object_or_404(get_responses(project), id=response_id)
    hidden_response_ids = get_hidden_response_ids(request.user, project)
    [scored_response] = get_scored_responses([response], hidden_response_ids=hidden_response_ids)
    checklist = get_scored_checklists([response], hidden_response_ids).get(response.id)
    latest_taxonomy = project.taxonomies.first() if checklist else None
    context = {
        "response": response,
        "parts": split_thinking(response.text),
        "scored_response": scored_response,
        "checklist": checklist,
        "modes": latest_taxonomy.modes if latest_taxonomy else {},
        "item_rows": build_item_rows(scored_response, checklist),
        "names": get_criterion_names(project),
    }
    return render(request, "judging/response.html", context)


@require_project_role(get=Role.VIEWER)
def show_judge_call(request: MemberRequest, verdict_id: int) -> HttpResponse:
    """Render a verdict's prompt and raw reply, as a fragment of the response's page."""
    hidden_response_ids = get_hidden_response_ids(request.user, request.project)
    verdict = get_object_or_404(get_visible_verdicts(request.project, hidden_response_ids), id=verdict_id)
    return render(request, "judging/partials/judge_call.html", {"call": get_judge_call(verdict)})
