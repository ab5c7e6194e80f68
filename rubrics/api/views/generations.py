"""Generations, their tasks and model calls, and the prompts of their roles."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from apter.errors import InvalidInputError
from apter.generation.recipe import Recipe
from apter.generation.stages import ROLES
from apter.prompts import get_default_instructions
from rubrics.actions.generation import start_generation, start_revision
from rubrics.actions.instructions import set_instructions
from rubrics.api.filters import GenerationFilterSet, GenerationTaskFilterSet
from rubrics.api.serializers import (
    CostEstimateSerializer,
    GenerationSerializer,
    GenerationTaskSerializer,
    InstructionsSerializer,
    NewGenerationSerializer,
    StageSerializer,
)
from rubrics.models import Generation, GenerationTask, Query, Stage
from rubrics.selectors.costs import estimate_generation_cost
from rubrics.selectors.generation import (
    GenerationSetup,
    build_setup,
    get_instruction_texts,
    get_last_config,
    require_default_setup,
)
from rubrics.selectors.queries import get_queries_in_states
from workspace.api.serializers import JobSerializer
from workspace.models import Job, Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Rubrics"])
class GenerationViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = GenerationSerializer
    filterset_class = GenerationFilterSet
    required_roles = {
        "list": Role.VIEWER,
        "create": Role.EXPERT,
        "estimate_cost": Role.EXPERT,
        "link_items": Role.EXPERT,
        "refresh_items": Role.EXPERT,
    }

    def get_queryset(self) -> QuerySet[Generation]:
        return self.project.generations.defer("reviewer_feedback")

    @extend_schema(request=NewGenerationSerializer, responses=JobSerializer)
    def create(self, request: Request) -> Response:
        """Generate rubrics. Models are named by their IDs. `limit` makes it a trial on that many queries."""
        body = self.validate_body(NewGenerationSerializer)
        job = start_generation(self.project, self._select_queries(body), self._build_setup(body), actor=self.actor)
        return _build_job_response(job)

    @extend_schema(request=NewGenerationSerializer, responses=CostEstimateSerializer)
    def estimate_cost(self, request: Request) -> Response:
        """Estimate the calls, tokens and cost of a generation, without starting it."""
        body = self.validate_body(NewGenerationSerializer)
        estimate = estimate_generation_cost(self.project, self._select_queries(body), self._build_setup(body))
        return Response(CostEstimateSerializer(estimate.cost_estimate).data)

    @extend_schema(request=None, responses=JobSerializer)
    def link_items(self, request: Request) -> Response:
        """Have a model pick a criterion for each item that has none."""
        return _build_job_response(start_revision(self.project, Generation.Kind.LINK, actor=self.actor))

    @extend_schema(request=None, responses=JobSerializer)
    def refresh_items(self, request: Request) -> Response:
        """Have a model rewrite the items whose criteria have changed."""
        return _build_job_response(start_revision(self.project, Generation.Kind.REFRESH, actor=self.actor))

    def _select_queries(self, body: dict[str, Any]) -> QuerySet[Query]:
        states = body["which"].split()
        return get_queries_in_states(self.project, *states)[: body["limit"]]

    def _build_setup(self, body: dict[str, Any]) -> GenerationSetup:
        """Build the setup that `body` describes, with the last generation's value for each setting that it omits."""
        last_overrides = require_default_setup(self.project).role_overrides
        role_overrides = {role: body.get(role, last_overrides.get(role)) for role in ROLES}
        config = Recipe.model_validate(get_last_config(self.project).model_dump() | body)
        return build_setup(body["writer"], role_overrides, config)


@extend_schema(tags=["Rubrics"])
@extend_schema_view(list=extend_schema(description="List what each generation did for each query."))
class GenerationTaskViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = GenerationTaskSerializer
    filterset_class = GenerationTaskFilterSet
    required_roles = {"list": Role.VIEWER}

    def get_queryset(self) -> QuerySet[GenerationTask]:
        return GenerationTask.objects.filter(generation__project=self.project)


@extend_schema(tags=["Rubrics"])
class StageViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = StageSerializer
    required_roles = {"list": Role.VIEWER}

    def get_queryset(self) -> QuerySet[Stage]:
        project_tasks = GenerationTask.objects.filter(generation__project=self.project)
        return find_object(project_tasks, id=self.kwargs["id"]).stages.all()


@extend_schema(tags=["Rubrics"])
class PromptViewSet(ProjectViewSet):
    required_roles = {"retrieve": Role.VIEWER, "update": Role.EXPERT}

    @extend_schema(responses={200: {"type": "object", "additionalProperties": {"type": "string"}}})
    def retrieve(self, request: Request) -> Response:
        """Return the current instructions of each role."""
        custom_texts = get_instruction_texts(self.project)
        return Response({role: custom_texts.get(role) or get_default_instructions(role) for role in ROLES})

    @extend_schema(
        parameters=[OpenApiParameter("role", str, OpenApiParameter.PATH, enum=list(ROLES))],
        request=InstructionsSerializer,
        responses=NO_CONTENT,
    )
    def update(self, request: Request, role: str) -> Response:
        """Set the instructions of a role. Empty text restores the built-in ones."""
        if role not in ROLES:
            raise InvalidInputError(f"role: Expected one of {', '.join(ROLES)}, not {role!r}.")
        body = self.validate_body(InstructionsSerializer)
        set_instructions(self.project, role, body["text"], actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)


def _build_job_response(job: Job) -> Response:
    job.refresh_from_db()
    return Response(JobSerializer(job).data)
