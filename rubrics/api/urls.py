"""The paths under `/api/` for queries, rubrics, generations and spot checks."""

from django.urls import include, path

from rubrics.api.views.generations import GenerationTaskViewSet, GenerationViewSet, PromptViewSet, StageViewSet
from rubrics.api.views.rubrics import QueryViewSet, RubricVersionViewSet, RubricViewSet
from rubrics.api.views.spot_checks import SpotCheckSampleViewSet, SpotCheckViewSet

project_patterns = [
    path("queries", QueryViewSet.as_view({"get": "list", "post": "create"})),
    path("queries/<int:id>/rubrics", RubricVersionViewSet.as_view({"get": "list", "post": "create"})),
    path("queries/<int:id>/rewrite", QueryViewSet.as_view({"post": "regenerate_rubric"})),
    path("rubrics", RubricViewSet.as_view({"get": "count_by_state"})),
    path("rubrics/decisions", RubricViewSet.as_view({"post": "set_statuses"})),
    path("rubrics/gaps", RubricViewSet.as_view({"get": "get_gaps"})),
    path("rubrics/<int:id>", RubricViewSet.as_view({"get": "retrieve"})),
    path("generations", GenerationViewSet.as_view({"get": "list", "post": "create"})),
    path("generations/estimate", GenerationViewSet.as_view({"post": "estimate_cost"})),
    path("generations/link", GenerationViewSet.as_view({"post": "link_items"})),
    path("generations/refresh", GenerationViewSet.as_view({"post": "refresh_items"})),
    path("targets", GenerationTaskViewSet.as_view({"get": "list"})),
    path("targets/<int:id>/stages", StageViewSet.as_view({"get": "list"})),
    path("prompts", PromptViewSet.as_view({"get": "retrieve"})),
    path("prompts/<str:role>", PromptViewSet.as_view({"put": "update"})),
    path("spot-checks", SpotCheckViewSet.as_view({"get": "list", "post": "create"})),
    path("spot-checks/<int:id>", SpotCheckViewSet.as_view({"get": "retrieve"})),
    path("spot-checks/<int:id>/sample", SpotCheckSampleViewSet.as_view({"get": "list"})),
    path("spot-checks/<int:id>/approve", SpotCheckViewSet.as_view({"post": "approve_batch"})),
    path("spot-checks/<int:id>/close", SpotCheckViewSet.as_view({"post": "close_spot_check"})),
]
urlpatterns = [path("projects/<slug:slug>/", include(project_patterns))]
