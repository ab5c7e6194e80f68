"""A project's rubric and item defects."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.actions.defects import dismiss_defect, resolve_item_defect
from annotation.api.filters import DefectFilterSet
from annotation.api.serializers.reviews import DefectSerializer, ItemTextSerializer
from annotation.models import Defect
from annotation.selectors.defects import get_defects
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Review"])
class DefectViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = DefectSerializer
    filterset_class = DefectFilterSet
    required_roles = {
        "list": Role.VIEWER,
        "replace_item_text": Role.EXPERT,
        "remove_item": Role.EXPERT,
        "dismiss_defect": Role.EXPERT,
    }

    def get_queryset(self) -> QuerySet[Defect]:
        defects = get_defects(self.project).exclude(response__in=get_hidden_response_ids(self.actor, self.project))
        return defects.select_related(None).select_related("hold")

    @extend_schema(request=ItemTextSerializer, responses=NO_CONTENT)
    def replace_item_text(self, request: Request, id: int) -> Response:
        """Replace the defective item's text. The defect closes once its responses are judged again."""
        body = self.validate_body(ItemTextSerializer)
        resolve_item_defect(find_object(get_defects(self.project), id=id), body["text"], actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses=NO_CONTENT)
    def remove_item(self, request: Request, id: int) -> Response:
        """Remove the defective item from the rubric."""
        resolve_item_defect(find_object(get_defects(self.project), id=id), "", actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses=NO_CONTENT)
    def dismiss_defect(self, request: Request, id: int) -> Response:
        """Close the defect, and leave the rubric as it is."""
        dismiss_defect(find_object(get_defects(self.project), id=id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)
