"""The review page, and the requests that its script (static/js/review-queue) sends."""

from django.http import HttpResponse, HttpResponseBase, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.actions.assignment import (
    STREAMS_BY_QUEUE,
    QueueName,
    assign_tasks,
    skip_blind_tasks,
    skip_review,
    start_response_review,
)
from annotation.actions.reviews import submit_review, undo_review
from annotation.forms import parse_review_submission
from annotation.models import Review
from annotation.presenters.cards import render_review_card
from annotation.presenters.messages import format_skip_result, format_submission_result, format_undo_result
from annotation.selectors.queue import get_review_queue
from annotation.selectors.reviews import get_user_reviews, is_review_hidden, require_review_visible
from apter.errors import InvalidInputError
from judging.selectors.responses import get_responses
from workspace.models import Role
from workspace.selectors.permissions import require_role
from workspace.web.access import MemberRequest, redirect_to_referrer, require_project_role
from workspace.web.requests import parse_id

MAX_ID_DIGITS = 18


@require_project_role(get=Role.ANNOTATOR)
def show_review_queue(request: MemberRequest) -> HttpResponse:
    """Show the queue in the `queue` parameter. The user's review in the `review` parameter, if any, comes first."""
    review_id = parse_id(request.GET, "review")
    review = get_user_reviews(request.project, request.user).filter(id=review_id).first() if review_id else None
    if review and review.stage == "blind":
        return redirect("review-queue", request.project.slug)
    queue_name = _parse_queue_name(request.GET)
    if queue_name == "disputes":
        require_role(request.role, Role.EXPERT)
    context = {
        "queue_name": queue_name,
        "guidelines": get_review_queue(request.project).guidelines,
        "first_card_html": _render_visible_card(request, review) if review else "",
    }
    return render(request, "annotation/review_queue.html", context)


@require_project_role(post=Role.ANNOTATOR)
def assign_reviews(request: MemberRequest) -> JsonResponse:
    """Lease reviews to the user, and return them under `hand`.

    `sent` lists the reviews that the page has finished. `have` lists those whose card the page has already.
    """
    loaded_review_ids = _parse_ids(request.POST, "have")
    submitted_review_ids = _parse_ids(request.POST, "sent")
    reviews = assign_tasks(request.project, request.user, _parse_queue_name(request.POST), submitted_review_ids)
    assigned_reviews = [
        {"id": review.id, "card": None if review.id in loaded_review_ids else _render_visible_card(request, review)}
        for review in reviews
    ]
    return JsonResponse({"hand": assigned_reviews})


@require_project_role(post=Role.ANNOTATOR)
def update_review(request: MemberRequest, id: int) -> JsonResponse:
    """Submit, skip or undo a review, by `action`. Returns a `message`, and a `card` if the review needs more input."""
    review = get_object_or_404(get_user_reviews(request.project, request.user), id=id)
    action = request.POST.get("action", "submit")
    try:
        return JsonResponse(_apply_review_action(request, review, action))
    except InvalidInputError as error:
        review.refresh_from_db()
        can_resubmit = action == "submit" and review.state == Review.State.HELD and not is_review_hidden(review)
        card_html = render_review_card(request, review) if can_resubmit else None
        return JsonResponse({"message": str(error), "card": card_html}, status=400)


@require_project_role(post=Role.ANNOTATOR)
def review_response(request: MemberRequest, id: int) -> HttpResponse:
    """Start a review of the response `id` outside the queue, and open it."""
    response = get_object_or_404(get_responses(request.project), id=id)
    review = start_response_review(response, actor=request.user, use_checklist="modes" in request.POST)
    return redirect(reverse("review-queue", args=[request.project.slug], query={"review": review.id}))


@require_project_role(post=Role.ANNOTATOR)
def skip_all_blind_tasks(request: MemberRequest) -> HttpResponseBase:
    skip_blind_tasks(request.project, actor=request.user)
    return redirect_to_referrer(request)


def _apply_review_action(request: MemberRequest, review: Review, action: str) -> dict[str, str]:
    if action in ("skip", "outside"):
        skip_result = skip_review(review, outside_expertise=action == "outside")
        return {"message": format_skip_result(review, skip_result)}
    if action == "undo":
        undo_result = undo_review(review)
        return {"message": format_undo_result(undo_result), "card": _render_visible_card(request, review)}
    submission_result = submit_review(review, parse_review_submission(request.POST))
    if review.state == Review.State.HELD:
        return {"message": "Your blind verdict is saved.", "card": _render_visible_card(request, review)}
    return {"message": format_submission_result(review, submission_result)}


def _render_visible_card(request: MemberRequest, review: Review) -> str:
    require_review_visible(review)
    return render_review_card(request, review)


def _parse_queue_name(params: QueryDict) -> QueueName:
    """Return the `queue` parameter, or "mixed" if it is missing or unknown."""
    queue_name = params.get("queue")
    return queue_name if queue_name in STREAMS_BY_QUEUE else "mixed"


def _parse_ids(params: QueryDict, name: str) -> set[int]:
    """Return the values of the repeated parameter `name` that are valid IDs."""
    return {int(value) for value in params.getlist(name) if value.isdecimal() and len(value) <= MAX_ID_DIGITS}
