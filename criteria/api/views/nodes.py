"""The groups and criteria of the draft tree, and their history."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from criteria.actions import draft
from criteria.api.filters import NodeFilterSet
from criteria.api.serializers import (
    ChangeSerializer,
    CriterionSplitSerializer,
    NewNodeSerializer,
    NodeChangeSerializer,
    NodeMoveSerializer,
    NodeSerializer,
    TargetNodeSerializer,
)
from criteria.models import CONTENT_FIELDS, Change, Level, Node
from criteria.selectors.framework import require_active_node
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet

_LEVELS_DESCRIPTION = "The levels are 1 domain, 2 sub-domain, 3 capability and 4 criterion."


@extend_schema(tags=["Framework"])
@extend_schema_view(list=extend_schema(description=f"List the draft's groups and criteria. {_LEVELS_DESCRIPTION}"))
class NodeViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = NodeSerializer
    filterset_class = NodeFilterSet
    required_roles = {
        "list": Role.VIEWER,
        "create": Role.EXPERT,
        "partial_update": Role.EXPERT,
        "destroy": Role.EXPERT,
        "move_node": Role.EXPERT,
        "merge_criterion": Role.EXPERT,
        "split_criterion": Role.EXPERT,
        "restore_criterion": Role.EXPERT,
    }

    def get_queryset(self) -> QuerySet[Node]:
        return self.project.nodes.all()

    @extend_schema(request=NewNodeSerializer)
    def create(self, request: Request) -> Response:
        """Add a node. A group uses only `name` and `parent`, and a domain only `name`."""
        body = self.validate_body(NewNodeSerializer)
        level = body["level"]
        parent = self._find_parent(level, body.get("parent"))
        node = draft.add_node(self.project, level, parent, actor=self.actor, **_get_content(body))
        return Response(NodeSerializer(node).data)

    @extend_schema(request=NodeChangeSerializer)
    def partial_update(self, request: Request, id: int) -> Response:
        """Change a node. With `revision`, the change is rejected if someone else has changed the node since."""
        node = self._find_node(id)
        body = self.validate_body(NodeChangeSerializer, partial=True)
        expected_revision = body.get("revision", node.revision)
        parent = self._find_parent(node.level, body.get("parent", node.parent_id))
        edited_node = draft.edit_node(node, expected_revision, parent, actor=self.actor, **_get_content(body))
        return Response(NodeSerializer(edited_node).data)

    def destroy(self, request: Request, id: int) -> Response:
        """Retire a node and everything under it."""
        draft.retire_node(self._find_node(id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=NodeMoveSerializer, responses=NO_CONTENT)
    def move_node(self, request: Request, id: int) -> Response:
        body = self.validate_body(NodeMoveSerializer)
        draft.move_node(self._find_node(id), body["position"], self._find_node(body["target"]), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=TargetNodeSerializer, responses=NO_CONTENT)
    def merge_criterion(self, request: Request, id: int) -> Response:
        body = self.validate_body(TargetNodeSerializer)
        draft.merge_criterion(self._find_node(id), self._find_node(body["target"]), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=CriterionSplitSerializer, responses=NO_CONTENT)
    def split_criterion(self, request: Request, id: int) -> Response:
        body = self.validate_body(CriterionSplitSerializer)
        draft.split_criterion(self._find_criterion(id), body["parts"], actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses=NO_CONTENT)
    def restore_criterion(self, request: Request, id: int) -> Response:
        draft.restore_criterion(self._find_criterion(id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _find_node(self, node_id: int) -> Node:
        return find_object(self.get_queryset(), id=node_id)

    def _find_parent(self, level: int, parent_id: int | None) -> Node | None:
        """Return the parent for a node of `level`. A domain has none, so it ignores `parent_id`."""
        if level == Level.DOMAIN:
            return None
        return require_active_node(self.project, parent_id, "parent")

    def _find_criterion(self, node_id: int) -> Node:
        return find_object(self.get_queryset().filter(level=Level.CRITERION), id=node_id)


@extend_schema(tags=["Framework"])
class ChangeViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = ChangeSerializer
    required_roles = {"list": Role.VIEWER}

    def get_queryset(self) -> QuerySet[Change]:
        node = find_object(self.project.nodes.all(), id=self.kwargs["id"])
        return node.changes.select_related("author")


def _get_content(body: dict[str, Any]) -> dict[str, Any]:
    return {field: body[field] for field in CONTENT_FIELDS if field in body}
