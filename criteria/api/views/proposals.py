"""Proposed changes to the framework."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from criteria.actions import proposals
from criteria.api.filters import ProposalFilterSet
from criteria.api.serializers import NewProposalSerializer, ProposalSerializer, ProposalValuesSerializer
from criteria.models import Level, Proposal
from criteria.selectors.framework import require_active_node
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Framework"])
class ProposalViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = ProposalSerializer
    filterset_class = ProposalFilterSet
    required_roles = {
        "list": Role.VIEWER,
        "create": Role.ANNOTATOR,
        "accept_proposal": Role.EXPERT,
        "reject_proposal": Role.EXPERT,
    }

    def get_queryset(self) -> QuerySet[Proposal]:
        return self.project.proposals.select_related("author")

    @extend_schema(request=NewProposalSerializer)
    def create(self, request: Request) -> Response:
        """Propose a change. `add` takes `name`, `definition` and `target`, and the other kinds take `criterion`."""
        body = self.validate_body(NewProposalSerializer)
        criterion_id = body.pop("criterion") or 0
        criterion = None
        if body["kind"] != Proposal.Kind.ADD:
            criterion = find_object(self.project.nodes.filter(level=Level.CRITERION), id=criterion_id)
        values = self._resolve_target(body["kind"], body)
        proposal = proposals.submit_proposal(self.project, criterion=criterion, actor=self.actor, **values)
        return Response(ProposalSerializer(proposal).data)

    @extend_schema(request=ProposalValuesSerializer, responses=NO_CONTENT)
    def accept_proposal(self, request: Request, id: int) -> Response:
        """Apply a proposal to the draft. The body's values override the proposed ones."""
        proposal = find_object(self.get_queryset(), id=id)
        values = self._resolve_target(proposal.kind, self.validate_body(ProposalValuesSerializer))
        proposals.accept_proposal(proposal, actor=self.actor, **values)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses=NO_CONTENT)
    def reject_proposal(self, request: Request, id: int) -> Response:
        proposals.reject_proposal(find_object(self.get_queryset(), id=id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _resolve_target(self, kind: str, body: dict[str, Any]) -> dict[str, Any]:
        """Return `body` with the node in place of the ID in `target`, or without `target` if `kind` does not use it."""
        values = {name: value for name, value in body.items() if name != "target"}
        if "target" in body and kind in (Proposal.Kind.ADD, Proposal.Kind.MERGE):
            values["target"] = require_active_node(self.project, body["target"], "target")
        return values
