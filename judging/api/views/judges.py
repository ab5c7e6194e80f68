"""A project's judges."""

from collections.abc import Sequence

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from judging.actions.judge_versions import promote_judge
from judging.actions.judges import combine_judge_choices
from judging.actions.judging import start_retry
from judging.api.filters import JudgeFilterSet
from judging.api.serializers import (
    CascadeRequestSerializer,
    JudgeChoiceSerializer,
    JudgeSerializer,
    PanelRequestSerializer,
)
from judging.models import Judge
from judging.selectors.judge_choices import JudgeChoice, list_judge_choices
from workspace.api.serializers import JobSerializer
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Judging"])
class JudgeViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = JudgeSerializer
    filterset_class = JudgeFilterSet
    required_roles = {
        "list": Role.VIEWER,
        "list_choices": Role.EXPERT,
        "create_cascade": Role.ADMIN,
        "create_panel": Role.ADMIN,
        "activate_judge": Role.ADMIN,
        "retry_unscored": Role.EXPERT,
    }

    def get_queryset(self) -> QuerySet[Judge]:
        return self.project.judges.all()

    @extend_schema(responses=JudgeChoiceSerializer(many=True))
    def list_choices(self, request: Request) -> Response:
        """List the judges that a request can name. A model's ID names its best mode. The default is the active one."""
        return Response([JudgeChoiceSerializer(choice).data for choice in list_judge_choices(self.project)])

    @extend_schema(request=CascadeRequestSerializer)
    def create_cascade(self, request: Request) -> Response:
        body = self.validate_body(CascadeRequestSerializer)
        return self._create_combined_judge([body["first"], body["stronger"]], body["name"], body["confidence"])

    @extend_schema(request=PanelRequestSerializer)
    def create_panel(self, request: Request) -> Response:
        body = self.validate_body(PanelRequestSerializer)
        return self._create_combined_judge(body["judges"], body["name"], confidence=None)

    @extend_schema(request=None, responses=JobSerializer)
    def activate_judge(self, request: Request, id: int) -> Response:
        """Activate a judge, and start making its verdicts the effective ones."""
        job = promote_judge(find_object(self.get_queryset(), id=id), actor=self.actor)
        return Response(JobSerializer(job).data)

    @extend_schema(request=None, responses=JobSerializer)
    def retry_unscored(self, request: Request, id: int) -> Response:
        """Start judging again the items that a judge left unscored."""
        job = start_retry(find_object(self.get_queryset(), id=id), actor=self.actor)
        return Response(JobSerializer(job).data)

    def _create_combined_judge(self, choices: Sequence[JudgeChoice], name: str, confidence: float | None) -> Response:
        judge = combine_judge_choices(self.project, choices, name, confidence, actor=self.actor)
        return Response(JudgeSerializer(judge).data)
