"""The review settings, and the reviewers' sub-domains and statistics."""

from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.actions.settings import ReviewQueueSettings, assign_subdomains, update_review_queue
from annotation.api.serializers.team import ReviewSettingsSerializer, SubdomainsSerializer, TeamSerializer
from annotation.selectors.queue import get_review_queue
from annotation.selectors.team import count_review_progress, get_reviewer_statistics
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Review"])
class ReviewSettingsViewSet(ProjectViewSet):
    serializer_class = ReviewSettingsSerializer
    required_roles = {"retrieve": Role.ANNOTATOR, "partial_update": Role.EXPERT}

    def retrieve(self, request: Request) -> Response:
        return Response(ReviewSettingsSerializer(get_review_queue(self.project)).data)

    @extend_schema(responses=NO_CONTENT)
    def partial_update(self, request: Request) -> Response:
        changed_settings = self.validate_body(ReviewSettingsSerializer, partial=True)
        current_settings = dict(ReviewSettingsSerializer(get_review_queue(self.project)).data)
        update_review_queue(self.project, ReviewQueueSettings(**current_settings | changed_settings), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["Review"])
class TeamViewSet(ProjectViewSet):
    serializer_class = TeamSerializer
    required_roles = {"retrieve": Role.EXPERT, "set_subdomains": Role.EXPERT}

    def retrieve(self, request: Request) -> Response:
        reviewers = get_reviewer_statistics(self.project, get_hidden_response_ids(self.actor, self.project))
        return Response(TeamSerializer({"progress": count_review_progress(self.project), "reviewers": reviewers}).data)

    @extend_schema(request=SubdomainsSerializer, responses=NO_CONTENT)
    def set_subdomains(self, request: Request, id: int) -> Response:
        """Set the sub-domains whose tasks a member gets."""
        body = self.validate_body(SubdomainsSerializer)
        membership = find_object(self.project.memberships.all(), id=id)
        assign_subdomains(membership, body["subdomains"], actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)
