"""A project's responses, and the statistics over their verdicts."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apter.errors import InvalidInputError
from judging.actions.judges import resolve_judge_choice
from judging.actions.judging import start_judging
from judging.actions.sampling import SamplingConfig, start_sampling
from judging.api.serializers import (
    FailureRateFilterSerializer,
    JudgingRequestSerializer,
    ResponseFilterSerializer,
    SamplingRequestSerializer,
    ScoredResponseSerializer,
)
from judging.selectors.aggregates import get_failure_rates, get_response_models
from judging.selectors.responses import get_responses
from judging.selectors.scores import get_scored_responses
from judging.selectors.search import ResponseFilters, filter_responses
from judging.selectors.statistics import get_uniform_items
from judging.selectors.visibility import get_hidden_response_ids
from workspace.api.serializers import JobSerializer
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.serializers import RateSerializer
from workspace.rest.views import ProjectViewSet

RATES_BY_CRITERION_SCHEMA = {"type": "object", "additionalProperties": {"$ref": "#/components/schemas/Rate"}}
TEXT_LIST_SCHEMA = {"type": "array", "items": {"type": "string"}}


@extend_schema(tags=["Judging"])
class ResponseViewSet(ProjectViewSet):
    serializer_class = ScoredResponseSerializer
    required_roles = {"list": Role.VIEWER, "sample_responses": Role.EXPERT, "judge_responses": Role.EXPERT}

    @extend_schema(parameters=[ResponseFilterSerializer])
    def list(self, request: Request) -> Response:
        filters = ResponseFilters(**self.validate_query(ResponseFilterSerializer))
        hidden_response_ids = get_hidden_response_ids(self.actor, self.project)
        response_ids = self.paginate_ids(filter_responses(self.project, filters, hidden_response_ids))
        responses = list(get_responses(self.project).filter(id__in=response_ids))
        scored_responses = get_scored_responses(responses, hidden_response_ids=hidden_response_ids)
        return self.get_paginated_response(self.get_serializer(scored_responses, many=True).data)

    @extend_schema(request=SamplingRequestSerializer, responses=JobSerializer)
    def sample_responses(self, request: Request) -> Response:
        """Start sampling responses from a model."""
        body = self.validate_body(SamplingRequestSerializer)
        connection = body.pop("connection")
        job = start_sampling(self.project, connection, SamplingConfig(**body), actor=self.actor)
        return Response(JobSerializer(job).data)

    @extend_schema(request=JudgingRequestSerializer, responses=JobSerializer)
    def judge_responses(self, request: Request) -> Response:
        """Activate a judge, and start judging the responses with it."""
        body = self.validate_body(JudgingRequestSerializer)
        job = start_judging(resolve_judge_choice(body["judge"]), body["model"], actor=self.actor)
        return Response(JobSerializer(job).data)


@extend_schema(tags=["Judging"])
class StatisticsViewSet(ProjectViewSet):
    required_roles = {"get_failure_rates": Role.VIEWER, "list_uniform_items": Role.VIEWER}

    @extend_schema(parameters=[FailureRateFilterSerializer], responses={200: RATES_BY_CRITERION_SCHEMA})
    def get_failure_rates(self, request: Request) -> Response:
        """Return the fraction of judged responses that fail each criterion."""
        model = self.validate_query(FailureRateFilterSerializer)["model"]
        if model and model not in get_response_models(self.project):
            raise InvalidInputError(f"No response is from the model {model}.")
        rates = get_failure_rates(self.project, model, get_hidden_response_ids(self.actor, self.project))
        return Response({criterion_id: RateSerializer(rate).data for criterion_id, rate in rates.items()})

    @extend_schema(responses={200: TEXT_LIST_SCHEMA})
    def list_uniform_items(self, request: Request, id: int) -> Response:
        """Return the texts of a query's items that all its responses pass, or all fail."""
        query = find_object(self.project.queries.all(), id=id)
        items = get_uniform_items(self.project, query.id, get_hidden_response_ids(self.actor, self.project))
        return Response([item["item_text"] for item in items])
