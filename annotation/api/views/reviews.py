"""The caller's review tasks and reviews, and the project's labels."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.actions import assignment, reviews
from annotation.api.filters import LabelFilterSet, ReviewFilterSet
from annotation.api.serializers.reviews import (
    LabelSerializer,
    NextTaskParametersSerializer,
    ResponseReviewParametersSerializer,
    ReviewResultSerializer,
    ReviewSerializer,
    ReviewSubmissionSerializer,
    ReviewTaskSerializer,
    build_review_submission,
)
from annotation.models import Review
from annotation.presenters.messages import format_skip_result, format_submission_result, format_undo_result
from annotation.selectors.cards import ReviewCard, build_review_card
from annotation.selectors.reviews import get_user_reviews, get_visible_labels, require_review_visible
from judging.selectors.responses import get_responses
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Review"])
class ReviewViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = ReviewSerializer
    filterset_class = ReviewFilterSet
    required_roles = {
        "list": Role.ANNOTATOR,
        "assign_next_task": Role.ANNOTATOR,
        "skip_blind_tasks": Role.ANNOTATOR,
        "start_response_review": Role.ANNOTATOR,
        "submit_review": Role.ANNOTATOR,
        "skip_review": Role.ANNOTATOR,
        "skip_outside_expertise": Role.ANNOTATOR,
        "undo_review": Role.ANNOTATOR,
    }

    def get_queryset(self) -> QuerySet[Review]:
        return self.actor.reviews.filter(task__project=self.project).select_related("task")

    @extend_schema(request=None, parameters=[NextTaskParametersSerializer], responses=ReviewTaskSerializer(many=True))
    def assign_next_task(self, request: Request) -> Response:
        """Lease your current task, or a new one, for ten minutes. The list is empty if no task is left."""
        queue_name = self.validate_query(NextTaskParametersSerializer)["queue"]
        assigned_reviews = assignment.assign_tasks(self.project, self.actor, queue_name, review_count=1)
        return Response([ReviewTaskSerializer(_build_visible_card(review)).data for review in assigned_reviews])

    @extend_schema(request=None, responses=NO_CONTENT)
    def skip_blind_tasks(self, request: Request) -> Response:
        """Permanently skip the blind checks that hide verdicts from you."""
        assignment.skip_blind_tasks(self.project, actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, parameters=[ResponseReviewParametersSerializer], responses=ReviewTaskSerializer)
    def start_response_review(self, request: Request, id: int) -> Response:
        """Start a review outside the queue: of the response's whole rubric or, with `modes`, of its error modes."""
        use_checklist = self.validate_query(ResponseReviewParametersSerializer)["use_checklist"]
        response = find_object(get_responses(self.project), id=id)
        review = assignment.start_response_review(response, actor=self.actor, use_checklist=use_checklist)
        return Response(ReviewTaskSerializer(_build_visible_card(review)).data)

    @extend_schema(request=ReviewSubmissionSerializer, responses=ReviewResultSerializer)
    def submit_review(self, request: Request, id: int) -> Response:
        submission = build_review_submission(self.validate_body(ReviewSubmissionSerializer))
        review = self._find_review(id)
        result = reviews.submit_review(review, submission)
        if review.state == Review.State.HELD:
            return _build_result("Your blind verdict is saved. The judge differs.", _build_visible_card(review))
        return _build_result(format_submission_result(review, result))

    @extend_schema(request=None, responses=ReviewResultSerializer)
    def skip_review(self, request: Request, id: int) -> Response:
        """Skip a task, so that it goes to other reviewers."""
        return self._skip_review(id, outside_expertise=False)

    @extend_schema(request=None, responses=ReviewResultSerializer)
    def skip_outside_expertise(self, request: Request, id: int) -> Response:
        """Skip a task as outside your expertise. After three in one sub-domain, you get no more of them."""
        return self._skip_review(id, outside_expertise=True)

    @extend_schema(request=None, responses=ReviewResultSerializer)
    def undo_review(self, request: Request, id: int) -> Response:
        """Withdraw a review, and get its task again. Blind verdicts stay in the statistics."""
        review = self._find_review(id)
        result = reviews.undo_review(review)
        return _build_result(format_undo_result(result), _build_visible_card(review))

    def _find_review(self, review_id: int) -> Review:
        return find_object(get_user_reviews(self.project, self.actor), id=review_id)

    def _skip_review(self, review_id: int, *, outside_expertise: bool) -> Response:
        review = self._find_review(review_id)
        result = assignment.skip_review(review, outside_expertise=outside_expertise)
        return _build_result(format_skip_result(review, result))


@extend_schema(tags=["Review"], description="List the reviewers' verdicts. To add many at once, use the cases route.")
class LabelViewSet(ProjectViewSet):
    serializer_class = LabelSerializer
    filterset_class = LabelFilterSet
    required_roles = {"list": Role.VIEWER}

    def list(self, request: Request) -> Response:
        return self.build_column_page(get_visible_labels(self.project, self.actor))


def _build_visible_card(review: Review) -> ReviewCard:
    require_review_visible(review)
    return build_review_card(review)


def _build_result(message: str, card: ReviewCard | None = None) -> Response:
    return Response(ReviewResultSerializer({"message": message, "task": card}).data)
