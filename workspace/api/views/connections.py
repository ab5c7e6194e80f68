"""A project's model connections, which the API calls models."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from workspace.actions import connections
from workspace.api.filters import ConnectionFilterSet
from workspace.api.serializers import ConnectionSerializer, ConnectionSettingsSerializer, JobSerializer
from workspace.models import Connection, Role
from workspace.rest.errors import find_object
from workspace.rest.schema import NO_CONTENT
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Projects"])
class ConnectionViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = ConnectionSerializer
    filterset_class = ConnectionFilterSet
    required_roles = {
        "list": Role.EXPERT,
        "create": Role.ADMIN,
        "partial_update": Role.ADMIN,
        "destroy": Role.ADMIN,
        "add_cpu_preset": Role.ADMIN,
        "start_check": Role.ADMIN,
    }

    def get_queryset(self) -> QuerySet[Connection]:
        return self.project.connections.all()

    @extend_schema(request=ConnectionSettingsSerializer)
    def create(self, request: Request) -> Response:
        """Add a model, and start its check."""
        body = self.validate_body(ConnectionSettingsSerializer)
        return self._save_connection(Connection(project=self.project), body)

    @extend_schema(request=ConnectionSettingsSerializer)
    def partial_update(self, request: Request, id: int) -> Response:
        """Change a model, and start its check. Its key is deleted if the URL changes and no new key is given."""
        connection = find_object(self.get_queryset(), id=id)
        body = self.validate_body(ConnectionSettingsSerializer, partial=True)
        # The action restores the stored key if the new one is empty and the URL is unchanged.
        return self._save_connection(connection, {"api_key": ""} | body)

    def destroy(self, request: Request, id: int) -> Response:
        connections.remove_connection(find_object(self.get_queryset(), id=id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses=NO_CONTENT)
    def add_cpu_preset(self, request: Request) -> Response:
        connections.add_cpu_preset(self.project, actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses=JobSerializer)
    def start_check(self, request: Request, id: int) -> Response:
        job = connections.start_connection_check(find_object(self.get_queryset(), id=id), actor=self.actor)
        return Response(JobSerializer(job).data)

    def _save_connection(self, connection: Connection, field_values: dict[str, Any]) -> Response:
        for name, value in field_values.items():
            setattr(connection, name, value)
        connections.save_connection(connection, actor=self.actor)
        connection.refresh_from_db()
        return Response(ConnectionSerializer(connection).data)
