"""Versions of the error taxonomy, the modes of the latest one, and reports on them."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.exceptions import NotFound
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

import apter.taxonomy
from apter.taxonomy import FailureMode
from judging.actions.judges import resolve_judge_choice
from judging.models import ModeReport, Taxonomy
from judging.selectors.visibility import get_hidden_response_ids
from judging.taxonomy.actions.classification import prune_and_retest, start_classification
from judging.taxonomy.actions.mining import MiningConfig, start_mining
from judging.taxonomy.actions.modes import merge_modes, save_mode, update_mode
from judging.taxonomy.actions.proposals import start_proposing
from judging.taxonomy.actions.versions import approve_version, import_taxonomy, restore_version
from judging.taxonomy.api.filters import ModeReportFilterSet
from judging.taxonomy.api.serializers import (
    ClassificationRequestSerializer,
    MiningRequestSerializer,
    ModeChangeSerializer,
    ModeMergeSerializer,
    ModeReportSerializer,
    ModeRequestSerializer,
    TaxonomyMetricsSerializer,
    TaxonomyVersionSerializer,
)
from judging.taxonomy.selectors import compute_taxonomy_metrics
from workspace.api.serializers import JobSerializer
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Error taxonomy"])
class TaxonomyViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = TaxonomyVersionSerializer
    required_roles = {
        "list": Role.VIEWER,
        "create": Role.EXPERT,
        "retrieve": Role.VIEWER,
        "get_metrics": Role.VIEWER,
        "mine_traces": Role.EXPERT,
        "classify_responses": Role.EXPERT,
        "approve_version": Role.EXPERT,
        "prune_version": Role.EXPERT,
        "restore_version": Role.EXPERT,
    }

    def get_queryset(self) -> QuerySet[Taxonomy]:
        return self.project.taxonomies.select_related("author").defer("content_json")

    @extend_schema(request=apter.taxonomy.Taxonomy)
    def create(self, request: Request) -> Response:
        """Add a taxonomy as the next version, a draft."""
        taxonomy = apter.taxonomy.Taxonomy.model_validate(request.data)
        version = import_taxonomy(self.project, taxonomy, "the API", actor=self.actor)
        return Response(TaxonomyVersionSerializer(version).data)

    @extend_schema(responses=apter.taxonomy.Taxonomy)
    def retrieve(self, request: Request, number: int) -> Response:
        return Response(self._find_version(number).content)

    @extend_schema(responses=TaxonomyMetricsSerializer)
    def get_metrics(self, request: Request, number: int) -> Response:
        """Return a version's accuracy on held-out traces, from the last classification with it or an earlier one."""
        version = self._find_version(number)
        metrics = compute_taxonomy_metrics(version, get_hidden_response_ids(self.actor, self.project))
        rates_by_mode = {mode.id: metrics.compute_mode_rates(mode) for mode in version.content.modes}
        return Response(TaxonomyMetricsSerializer({"accuracy": metrics.accuracy, "rates_by_mode": rates_by_mode}).data)

    @extend_schema(request=MiningRequestSerializer, responses=JobSerializer)
    def mine_traces(self, request: Request) -> Response:
        """Start mining the wrong traces into the next version."""
        body = self.validate_body(MiningRequestSerializer)
        miner = body.pop("miner")
        policy = body.pop("policy")
        config = MiningConfig(miner.id, policy_connection_id=policy.id if policy else None, **body)
        return Response(JobSerializer(start_mining(self.project, config, actor=self.actor)).data)

    @extend_schema(request=ClassificationRequestSerializer, responses=JobSerializer)
    def classify_responses(self, request: Request) -> Response:
        """Start classifying the responses with the latest version."""
        body = self.validate_body(ClassificationRequestSerializer)
        job = start_classification(resolve_judge_choice(body["judge"]), body["only_labelled"], actor=self.actor)
        return Response(JobSerializer(job).data)

    @extend_schema(request=None)
    def approve_version(self, request: Request, number: int) -> Response:
        """Approve the latest version, and close the open reports."""
        version = approve_version(self._find_version(number), actor=self.actor)
        return Response(TaxonomyVersionSerializer(version).data)

    @extend_schema(request=None)
    def prune_version(self, request: Request, number: int) -> Response:
        """Prune the latest version into a new one, and start testing that."""
        version = prune_and_retest(self._find_version(number), actor=self.actor)
        return Response(TaxonomyVersionSerializer(version).data)

    @extend_schema(request=None)
    def restore_version(self, request: Request, number: int) -> Response:
        """Copy a version as the next one, a draft."""
        version = restore_version(self._find_version(number), actor=self.actor)
        return Response(TaxonomyVersionSerializer(version).data)

    def _find_version(self, number: int) -> Taxonomy:
        return find_object(self.project.taxonomies.all(), number=number)


@extend_schema(tags=["Error taxonomy"])
class ModeViewSet(ProjectViewSet):
    required_roles = {
        "create": Role.EXPERT,
        "partial_update": Role.EXPERT,
        "merge_mode": Role.EXPERT,
        "propose_mode": Role.EXPERT,
    }

    @extend_schema(request=ModeRequestSerializer, responses=FailureMode)
    def create(self, request: Request) -> Response:
        body = self.validate_body(ModeRequestSerializer)
        return Response(save_mode(self.project, mode_id="", actor=self.actor, **body))

    @extend_schema(request=ModeChangeSerializer, responses=NO_CONTENT)
    def partial_update(self, request: Request, code: str) -> Response:
        mode = self._find_mode(code)
        changes = self.validate_body(ModeChangeSerializer, partial=True)
        update_mode(self.project, mode.id, actor=self.actor, **changes)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=ModeMergeSerializer, responses=NO_CONTENT)
    def merge_mode(self, request: Request, code: str) -> Response:
        mode = self._find_mode(code)
        body = self.validate_body(ModeMergeSerializer)
        merge_modes(self.project, mode.id, body["target_id"], actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses=NO_CONTENT)
    def propose_mode(self, request: Request, code: str) -> Response:
        """Start proposing a mode as a criterion of the framework."""
        start_proposing(self.project, self._find_mode(code).id, actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _find_mode(self, mode_id: str) -> FailureMode:
        """Return the mode `mode_id` of the latest version, or raise a 404 error."""
        version = self.project.taxonomies.first()
        if version is None or mode_id not in version.modes:
            raise NotFound(f"Not found: mode {mode_id}.")
        return version.modes[mode_id]


@extend_schema(tags=["Error taxonomy"])
class ModeReportViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = ModeReportSerializer
    filterset_class = ModeReportFilterSet
    required_roles = {"list": Role.VIEWER}

    def get_queryset(self) -> QuerySet[ModeReport]:
        return self.project.mode_reports.all()
