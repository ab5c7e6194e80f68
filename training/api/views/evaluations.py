"""A project's evaluations."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from judging.actions.judges import resolve_judge_choice
from judging.actions.sampling import SamplingConfig
from judging.selectors.visibility import get_hidden_response_ids
from training.actions.evaluations import start_evaluation
from training.api.filters import EvaluationFilterSet
from training.api.serializers.evaluations import (
    EvaluationRequestSerializer,
    EvaluationResultsSerializer,
    EvaluationSerializer,
)
from training.models import Evaluation
from training.selectors.evaluation_metrics import EvaluationMetrics
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Training"])
class EvaluationViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = EvaluationSerializer
    filterset_class = EvaluationFilterSet
    required_roles = {"list": Role.VIEWER, "create": Role.EXPERT, "retrieve": Role.VIEWER}

    def get_queryset(self) -> QuerySet[Evaluation]:
        return self.project.evaluations.all()

    @extend_schema(request=EvaluationRequestSerializer)
    def create(self, request: Request) -> Response:
        """Start evaluating a model or a snapshot on the held-out queries."""
        body = self.validate_body(EvaluationRequestSerializer)
        sampling = SamplingConfig(
            per_query=body["per_query"],
            max_tokens=body["max_tokens"],
            temperature=body["temperature"],
            split=body["split"],
        )
        judge = resolve_judge_choice(body["judge"])
        evaluation = start_evaluation(self.project, body["subject"], body["base"], judge, sampling, actor=self.actor)
        return Response(EvaluationSerializer(evaluation).data)

    @extend_schema(responses=EvaluationResultsSerializer)
    def retrieve(self, request: Request, id: int) -> Response:
        """Return an evaluation's job, and its metrics overall, by set and by criterion."""
        evaluation = find_object(self.get_queryset(), id=id)
        metrics = EvaluationMetrics(evaluation, get_hidden_response_ids(self.actor, self.project))
        results = {
            "job": evaluation.job,
            "average": metrics.compute_average(),
            "sets": metrics.compute_by_set(),
            "criteria": metrics.compute_by_criterion(),
        }
        return Response(EvaluationResultsSerializer(results).data)
