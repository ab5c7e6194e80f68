"""Rubric previews, which the API calls trials."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from judging.actions.judges import resolve_judge_choice
from judging.actions.previews import start_preview
from judging.api.serializers import PreviewRequestSerializer, RubricPreviewSerializer
from judging.models import RubricPreview
from rubrics.models import Rubric
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Judging"])
class RubricPreviewViewSet(ProjectViewSet):
    serializer_class = RubricPreviewSerializer
    required_roles = {"create": Role.EXPERT, "retrieve": Role.EXPERT}

    @extend_schema(request=PreviewRequestSerializer)
    def create(self, request: Request, id: int) -> Response:
        """Start judging a text by a rubric. The text is not stored as a response."""
        rubric = find_object(Rubric.objects.filter(query__project=self.project), id=id)
        body = self.validate_body(PreviewRequestSerializer)
        preview = start_preview(rubric, body["text"], resolve_judge_choice(body["judge"]), actor=self.actor)
        return Response(RubricPreviewSerializer(preview).data)

    def retrieve(self, request: Request, id: int) -> Response:
        preview = find_object(RubricPreview.objects.filter(judge__project=self.project), id=id)
        return Response(RubricPreviewSerializer(preview).data)
