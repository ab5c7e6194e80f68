"""Each judge's verdicts, and the model calls that produced them."""

from django.db.models import F, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apter.errors import InvalidInputError
from judging.api.filters import VerdictFilterSet
from judging.api.serializers import JudgeCallSerializer, JudgeVerdictSerializer
from judging.models import Verdict
from judging.selectors.calls import get_judge_call
from judging.selectors.verdicts import get_visible_verdicts
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Judging"])
class VerdictViewSet(ProjectViewSet):
    serializer_class = JudgeVerdictSerializer
    filterset_class = VerdictFilterSet
    required_roles = {"list": Role.VIEWER, "get_call": Role.VIEWER}

    def get_queryset(self) -> QuerySet[Verdict]:
        verdicts = get_visible_verdicts(self.project, get_hidden_response_ids(self.actor, self.project))
        return verdicts.annotate(item_key=F("item_version__key")).defer("extra")

    def list(self, request: Request) -> Response:
        """List each judge's own verdicts, on any version of an item."""
        return self.build_column_page(self.get_queryset())

    @extend_schema(responses=JudgeCallSerializer)
    def get_call(self, request: Request, id: int) -> Response:
        """Return the prompt that was sent for a verdict, and the raw reply."""
        call = get_judge_call(find_object(self.get_queryset(), id=id))
        if call is None:
            raise InvalidInputError(f"No call is stored for verdict {id}.")
        return Response(JudgeCallSerializer(call).data)
