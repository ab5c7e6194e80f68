"""Queries, the versions of their rubrics, and decisions on them."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from apter.cases import Case
from rubrics.actions.approval import set_rubric_statuses
from rubrics.actions.editing import edit_rubric
from rubrics.actions.generation import reject_and_regenerate
from rubrics.actions.queries import add_query
from rubrics.api.serializers import (
    GapsSerializer,
    ItemList,
    NewQuerySerializer,
    QueryFilterSerializer,
    QuerySerializer,
    RegenerationSerializer,
    RubricDecisionSerializer,
    RubricEdit,
    RubricVersionSerializer,
)
from rubrics.models import Query, Rubric
from rubrics.selectors.aggregates import get_state_counts
from rubrics.selectors.gaps import get_unmatched_queries, get_unrouted_criteria
from rubrics.selectors.items import get_case_items
from rubrics.selectors.queries import filter_queries, get_queries_with_state
from workspace.api.serializers import JobSerializer
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Rubrics"])
class QueryViewSet(ProjectViewSet):
    serializer_class = QuerySerializer
    required_roles = {"list": Role.VIEWER, "create": Role.EXPERT, "regenerate_rubric": Role.EXPERT}

    @extend_schema(parameters=[QueryFilterSerializer])
    def list(self, request: Request) -> Response:
        """List the queries with the state of their rubrics. The `cases` route returns and adds whole queries."""
        queries = filter_queries(self.project, self.validate_query(QueryFilterSerializer))
        return self.build_column_page(queries)

    @extend_schema(request=NewQuerySerializer)
    def create(self, request: Request) -> Response:
        query = add_query(self.project, Case(**self.validate_body(NewQuerySerializer)), actor=self.actor)
        query_with_state = get_queries_with_state(self.project).get(id=query.id)
        return Response(QuerySerializer(query_with_state).data)

    @extend_schema(request=RegenerationSerializer, responses=JobSerializer)
    def regenerate_rubric(self, request: Request, id: int) -> Response:
        """Reject the query's rubric, and have a model generate another with your note."""
        query = find_object(self.project.queries.all(), id=id)
        body = self.validate_body(RegenerationSerializer)
        job = reject_and_regenerate(query, query.rubric_id, body["note"], actor=self.actor)
        job.refresh_from_db()
        return Response(JobSerializer(job).data)


@extend_schema(tags=["Rubrics"])
class RubricVersionViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = RubricVersionSerializer
    required_roles = {"list": Role.VIEWER, "create": Role.EXPERT}

    def get_queryset(self) -> QuerySet[Rubric]:
        return self._find_query().versions.exclude(number=None).select_related("author")

    @extend_schema(request=RubricEdit)
    def create(self, request: Request, id: int) -> Response:
        """Add a version of the query's rubric. As an expert's own edit, it is approved."""
        query = self._find_query()
        body = RubricEdit.model_validate(request.data)
        # Case validates the items against the query, and assigns their missing IDs.
        case = Case(prompt=query.prompt, reference=query.reference, rubric=body.items)
        rubric = edit_rubric(query, body.expected_rubric_id or query.rubric_id, case.rubric, actor=self.actor)
        rubric.refresh_from_db()
        return Response(RubricVersionSerializer(rubric).data)

    def _find_query(self) -> Query:
        return find_object(self.project.queries.all(), id=self.kwargs["id"])


@extend_schema(tags=["Rubrics"])
class RubricViewSet(ProjectViewSet):
    required_roles = {
        "retrieve": Role.VIEWER,
        "count_by_state": Role.VIEWER,
        "get_gaps": Role.VIEWER,
        "set_statuses": Role.EXPERT,
    }

    @extend_schema(responses=ItemList)
    def retrieve(self, request: Request, id: int) -> Response:
        """Return the items of a rubric version."""
        versions = Rubric.objects.filter(query__project=self.project, number__isnull=False)
        return Response(get_case_items(find_object(versions, id=id)))

    @extend_schema(
        operation_id="rubrics_count_by_state",
        responses={200: {"type": "object", "additionalProperties": {"type": "integer"}}},
    )
    def count_by_state(self, request: Request) -> Response:
        """Count the queries in each state."""
        return Response(get_state_counts(self.project))

    @extend_schema(responses=GapsSerializer)
    def get_gaps(self, request: Request) -> Response:
        """Return the criteria that the router never selected, and the queries for which it found no criterion."""
        gaps = {
            "unrouted_codes": get_unrouted_criteria(self.project).values_list("code", flat=True),
            "unmatched_query_ids": get_unmatched_queries(self.project).values_list("id", flat=True),
        }
        return Response(GapsSerializer(gaps).data)

    @extend_schema(request=RubricDecisionSerializer, responses=NO_CONTENT)
    def set_statuses(self, request: Request) -> Response:
        """Approve or reject many rubrics at once."""
        body = self.validate_body(RubricDecisionSerializer)
        project_rubrics = Rubric.objects.filter(query__project=self.project).select_related("query__project")
        rubrics = [find_object(project_rubrics, id=rubric_id) for rubric_id in body["rubric_ids"]]
        set_rubric_statuses(rubrics, body["status"], actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)
