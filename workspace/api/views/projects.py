"""Projects, their settings and their audit trail."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from workspace.actions.projects import create_project, update_project_settings
from workspace.api.filters import AuditEntryFilterSet
from workspace.api.serializers import (
    AuditEntrySerializer,
    NewProjectSerializer,
    ProjectSerializer,
    ProjectSettingsSerializer,
)
from workspace.models import AuditEntry, Project, Role
from workspace.rest.views import ProjectViewSet, SiteViewSet
from workspace.selectors.audit import get_audit_entries
from workspace.selectors.permissions import require_site_admin
from workspace.selectors.projects import get_user_projects


@extend_schema(tags=["Projects"])
class ProjectListViewSet(ListModelMixin, SiteViewSet):
    serializer_class = ProjectSerializer

    def get_queryset(self) -> QuerySet[Project]:
        return get_user_projects(self.actor)

    @extend_schema(request=NewProjectSerializer)
    def create(self, request: Request) -> Response:
        """Create a project. It needs a site admin who is signed in, since a token belongs to one project."""
        require_site_admin(self.actor)
        body = self.validate_body(NewProjectSerializer)
        project = create_project(body["name"], actor=self.actor)
        return Response(ProjectSerializer(project).data)


@extend_schema(tags=["Projects"])
class ProjectSettingsViewSet(ProjectViewSet):
    serializer_class = ProjectSerializer
    required_roles = {"retrieve": Role.VIEWER, "partial_update": Role.ADMIN}
    actions_allowed_when_archived = {"partial_update"}

    def retrieve(self, request: Request) -> Response:
        return Response(ProjectSerializer(self.project).data)

    @extend_schema(request=ProjectSettingsSerializer)
    def partial_update(self, request: Request) -> Response:
        project = self.project
        current_settings = dict(ProjectSettingsSerializer(project).data)
        new_settings = current_settings | self.validate_body(ProjectSettingsSerializer, partial=True)
        update_project_settings(project, actor=self.actor, **new_settings)
        project.refresh_from_db()
        return Response(ProjectSerializer(project).data)


@extend_schema(tags=["Projects"])
class AuditEntryViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = AuditEntrySerializer
    filterset_class = AuditEntryFilterSet
    required_roles = {"list": Role.ADMIN}

    def get_queryset(self) -> QuerySet[AuditEntry]:
        return get_audit_entries(self.project, include_reviews=False)
