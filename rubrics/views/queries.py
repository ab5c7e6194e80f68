"""Pages that list and add queries."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from apter.cases import Case
from rubrics.actions.queries import add_query
from rubrics.forms.queries import QueryFilterForm, QueryForm
from rubrics.models import SpotCheck
from rubrics.presenters.queries import build_query_rows, build_state_counts
from rubrics.selectors.aggregates import get_outdated_rubric_counts, get_state_counts
from rubrics.selectors.queries import filter_queries, get_queries_in_states
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form, get_valid_filters
from workspace.web.pagination import paginate_large_list
from workspace.web.requests import get_post_data


@require_project_role(get=Role.VIEWER)
def list_queries(request: MemberRequest) -> HttpResponse:
    project = request.project
    form = QueryFilterForm(request.GET)
    queries = filter_queries(project, get_valid_filters(form))
    page = paginate_large_list(request, queries.select_related("rubric").defer("prompt", "reference", "extra"))
    counts_by_state = get_state_counts(project)
    outdated_counts = get_outdated_rubric_counts(project)
    context = {
        "form": form,
        "page": page,
        "rows": build_query_rows(page),
        "state_counts": build_state_counts(counts_by_state),
        "first_draft": get_queries_in_states(project, "draft").first() if counts_by_state["draft"] else None,
        "open_spot_check": project.spot_checks.filter(state=SpotCheck.State.OPEN).first(),
        "stale_rubric_count": outdated_counts["stale"],
        "unlinked_rubric_count": outdated_counts["unlinked"],
    }
    return render(request, "rubrics/queries.html", context)


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def create_query(request: MemberRequest) -> HttpResponse:
    form = QueryForm(get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            query = add_query(request.project, Case(**form.cleaned_data), actor=request.user)
            return redirect("edit-rubric", request.project.slug, query.id)
    return render(request, "rubrics/new_query.html", {"form": form})
