"""The paths under `/api/` for imports, exports, archives and erasure."""

from django.urls import include, path

from exchange.api import views

project_patterns = [
    path("cases", views.CaseViewSet.as_view({"get": "list", "post": "create"})),
    path("uploads", views.NewUploadViewSet.as_view({"post": "create"})),
    path("uploads/<int:id>", views.UploadViewSet.as_view({"get": "retrieve"})),
    path("uploads/<int:id>/preview", views.UploadViewSet.as_view({"post": "start_preview"})),
    path("uploads/<int:id>/import", views.UploadViewSet.as_view({"post": "start_import"})),
    path("export", views.ExportViewSet.as_view({"get": "download_export"})),
    path("queries/<int:id>", views.ErasureViewSet.as_view({"delete": "erase_query"})),
    path("delete", views.ErasureViewSet.as_view({"post": "delete_project"})),
]
urlpatterns = [
    path("archives", views.ProjectArchiveViewSet.as_view({"post": "create"})),
    path("example", views.ExampleProjectViewSet.as_view({"post": "create"})),
    path("projects/<slug:slug>/", include(project_patterns)),
]
