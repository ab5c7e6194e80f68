"""How rubrics relate to the framework. The criteria app's pages load the first two views as htmx fragments."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from criteria.models import Level
from rubrics.selectors.aggregates import get_item_counts_by_criterion
from rubrics.selectors.criterion_usage import get_criterion_usage, get_publish_impact
from rubrics.selectors.gaps import count_routed_queries, get_unmatched_queries, get_unrouted_criteria
from rubrics.selectors.generation import get_default_setup
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.pagination import paginate


@require_project_role(get=Role.VIEWER)
def show_affected_rubrics(request: MemberRequest) -> HttpResponse:
    """Show the rubrics that publishing the draft would make stale."""
    context = {
        "impact": get_publish_impact(request.project),
        "has_model": get_default_setup(request.project) is not None,
    }
    return render(request, "rubrics/partials/affected_rubrics.html", context)


@require_project_role(get=Role.VIEWER)
def show_criterion_usage(request: MemberRequest, id: int) -> HttpResponse:
    node = get_object_or_404(request.project.nodes, id=id, level=Level.CRITERION)
    context = {"node": node, "usage": get_criterion_usage(request.project, node.code)}
    return render(request, "rubrics/partials/criterion_usage.html", context)


@require_project_role(get=Role.VIEWER)
def show_gaps(request: MemberRequest) -> HttpResponse:
    """List the criteria that the router never selected, and the queries for which it found none."""
    project = request.project
    item_counts = get_item_counts_by_criterion(project)
    context = {
        "routed_query_count": count_routed_queries(project),
        "unrouted_criteria": [(node, item_counts.get(node.code, 0)) for node in get_unrouted_criteria(project)],
        "page": paginate(request, get_unmatched_queries(project)),
    }
    return render(request, "rubrics/gaps.html", context)
