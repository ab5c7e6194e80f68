"""Lists of finished reviews."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from annotation.selectors.reviews import get_response_labels, get_review_history, get_reviews_with_notes
from judging.selectors.responses import get_responses
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.pagination import paginate


@require_project_role(get=Role.ANNOTATOR)
def list_my_reviews(request: MemberRequest) -> HttpResponse:
    context = {
        "page": paginate(request, get_review_history(request.project, request.user)),
        "hidden_response_ids": get_hidden_response_ids(request.user, request.project),
    }
    return render(request, "annotation/my_reviews.html", context)


@require_project_role(get=Role.VIEWER)
def list_response_reviews(request: MemberRequest, id: int) -> HttpResponse:
    """Render the labels and notes on the response `id`, as a fragment of its page. It is empty during a blind check."""
    response = get_object_or_404(get_responses(request.project), id=id)
    if response.id in get_hidden_response_ids(request.user, request.project):
        return HttpResponse()
    context = {"labels": get_response_labels(response), "reviews_with_notes": get_reviews_with_notes(response)}
    return render(request, "annotation/partials/response_reviews.html", context)
