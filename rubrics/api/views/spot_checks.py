"""Spot checks and their samples."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from rubrics.actions import spot_checks
from rubrics.api.filters import SpotCheckFilterSet
from rubrics.api.serializers import (
    NewSpotCheckSerializer,
    SpotCheckEntrySerializer,
    SpotCheckSerializer,
    SpotCheckStatusSerializer,
)
from rubrics.models import SpotCheck, SpotCheckEntry
from rubrics.selectors.spot_checks import get_spot_check_status
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Rubrics"])
class SpotCheckViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = SpotCheckSerializer
    filterset_class = SpotCheckFilterSet
    required_roles = {
        "list": Role.VIEWER,
        "retrieve": Role.VIEWER,
        "create": Role.EXPERT,
        "approve_batch": Role.EXPERT,
        "close_spot_check": Role.EXPERT,
    }

    def get_queryset(self) -> QuerySet[SpotCheck]:
        return self.project.spot_checks.all()

    @extend_schema(request=NewSpotCheckSerializer)
    def create(self, request: Request) -> Response:
        """Draw a random sample of the draft rubrics."""
        body = self.validate_body(NewSpotCheckSerializer)
        max_defect_rate = body["max_defect_percent"] / 100
        spot_check = spot_checks.start_spot_check(
            self.project, max_defect_rate, body["allowed_defects"], actor=self.actor
        )
        return Response(SpotCheckSerializer(spot_check).data)

    @extend_schema(responses=SpotCheckStatusSerializer)
    def retrieve(self, request: Request, id: int) -> Response:
        spot_check = find_object(self.get_queryset(), id=id)
        return Response(SpotCheckStatusSerializer(get_spot_check_status(spot_check)).data)

    @extend_schema(request=None, responses=NO_CONTENT)
    def approve_batch(self, request: Request, id: int) -> Response:
        """Approve the rest of the batch, if the sample has passed."""
        spot_checks.approve_batch(find_object(self.get_queryset(), id=id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses=NO_CONTENT)
    def close_spot_check(self, request: Request, id: int) -> Response:
        """End a spot check without approving the rest of its batch."""
        spot_checks.close_spot_check(find_object(self.get_queryset(), id=id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["Rubrics"])
class SpotCheckSampleViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = SpotCheckEntrySerializer
    required_roles = {"list": Role.VIEWER}

    def get_queryset(self) -> QuerySet[SpotCheckEntry]:
        spot_check = find_object(self.project.spot_checks.all(), id=self.kwargs["id"])
        return spot_check.entries.filter(sampled=True).select_related("rubric")
