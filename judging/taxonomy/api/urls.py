"""The error taxonomy's paths under `/api/projects/SLUG/`."""

from django.urls import path

from judging.taxonomy.api.views import ModeReportViewSet, ModeViewSet, TaxonomyViewSet

urlpatterns = [
    path("taxonomies", TaxonomyViewSet.as_view({"get": "list", "post": "create"})),
    path("taxonomies/mine", TaxonomyViewSet.as_view({"post": "mine_traces"})),
    path("taxonomies/classify", TaxonomyViewSet.as_view({"post": "classify_responses"})),
    path("taxonomies/<int:number>", TaxonomyViewSet.as_view({"get": "retrieve"})),
    path("taxonomies/<int:number>/figures", TaxonomyViewSet.as_view({"get": "get_metrics"})),
    path("taxonomies/<int:number>/approve", TaxonomyViewSet.as_view({"post": "approve_version"})),
    path("taxonomies/<int:number>/prune", TaxonomyViewSet.as_view({"post": "prune_version"})),
    path("taxonomies/<int:number>/restore", TaxonomyViewSet.as_view({"post": "restore_version"})),
    path("modes", ModeViewSet.as_view({"post": "create"})),
    path("modes/<str:code>", ModeViewSet.as_view({"patch": "partial_update"})),
    path("modes/<str:code>/merge", ModeViewSet.as_view({"post": "merge_mode"})),
    path("modes/<str:code>/propose", ModeViewSet.as_view({"post": "propose_mode"})),
    path("mode-reports", ModeReportViewSet.as_view({"get": "list"})),
]
