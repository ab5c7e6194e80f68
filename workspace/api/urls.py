"""The workspace's paths under `/api/`."""

from django.urls import include, path

from workspace.api.views.connections import ConnectionViewSet
from workspace.api.views.jobs import JobViewSet
from workspace.api.views.members import InvitationViewSet, MemberViewSet, TokenViewSet
from workspace.api.views.projects import AuditEntryViewSet, ProjectListViewSet, ProjectSettingsViewSet

project_patterns = [
    path("audit", AuditEntryViewSet.as_view({"get": "list"})),
    path("members", MemberViewSet.as_view({"get": "list"})),
    path("members/<int:id>", MemberViewSet.as_view({"patch": "partial_update", "delete": "destroy"})),
    path("invitations", InvitationViewSet.as_view({"get": "list", "post": "create"})),
    path("invitations/<int:id>", InvitationViewSet.as_view({"delete": "destroy"})),
    path("tokens", TokenViewSet.as_view({"get": "list", "post": "create"})),
    path("tokens/<int:id>", TokenViewSet.as_view({"delete": "destroy"})),
    path("models", ConnectionViewSet.as_view({"get": "list", "post": "create"})),
    path("models/cpu-preset", ConnectionViewSet.as_view({"post": "add_cpu_preset"})),
    path("models/<int:id>", ConnectionViewSet.as_view({"patch": "partial_update", "delete": "destroy"})),
    path("models/<int:id>/check", ConnectionViewSet.as_view({"post": "start_check"})),
    path("jobs", JobViewSet.as_view({"get": "list"})),
    path("jobs/<int:id>", JobViewSet.as_view({"get": "retrieve"})),
    path("jobs/<int:id>/cancel", JobViewSet.as_view({"post": "cancel_job"})),
    path("jobs/<int:id>/retry", JobViewSet.as_view({"post": "retry_job"})),
]
urlpatterns = [
    path("projects", ProjectListViewSet.as_view({"get": "list", "post": "create"})),
    path("projects/<slug:slug>", ProjectSettingsViewSet.as_view({"get": "retrieve", "patch": "partial_update"})),
    path("projects/<slug:slug>/", include(project_patterns)),
]
