"""The framework's paths under `/api/`."""

from django.urls import include, path

from criteria.api.views.framework import CriteriaViewSet, FrameworkFileViewSet, ReleaseViewSet
from criteria.api.views.nodes import ChangeViewSet, NodeViewSet
from criteria.api.views.proposals import ProposalViewSet

project_patterns = [
    path("criteria", CriteriaViewSet.as_view({"get": "retrieve", "put": "update"})),
    path("criteria/file", FrameworkFileViewSet.as_view({"get": "download_file", "post": "upload_file"})),
    path("criteria/starters/<str:name>", CriteriaViewSet.as_view({"post": "add_template"})),
    path("nodes", NodeViewSet.as_view({"get": "list", "post": "create"})),
    path("nodes/<int:id>", NodeViewSet.as_view({"patch": "partial_update", "delete": "destroy"})),
    path("nodes/<int:id>/move", NodeViewSet.as_view({"post": "move_node"})),
    path("nodes/<int:id>/merge", NodeViewSet.as_view({"post": "merge_criterion"})),
    path("nodes/<int:id>/split", NodeViewSet.as_view({"post": "split_criterion"})),
    path("nodes/<int:id>/restore", NodeViewSet.as_view({"post": "restore_criterion"})),
    path("nodes/<int:id>/history", ChangeViewSet.as_view({"get": "list"})),
    path("releases", ReleaseViewSet.as_view({"get": "list", "post": "create"})),
    path("proposals", ProposalViewSet.as_view({"get": "list", "post": "create"})),
    path("proposals/<int:id>/accept", ProposalViewSet.as_view({"post": "accept_proposal"})),
    path("proposals/<int:id>/reject", ProposalViewSet.as_view({"post": "reject_proposal"})),
]
urlpatterns = [path("projects/<slug:slug>/", include(project_patterns))]
