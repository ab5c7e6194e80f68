"""The judging app's paths under `/api/`."""

from django.urls import URLPattern, URLResolver, include, path

from judging.api.views.judges import JudgeViewSet
from judging.api.views.previews import RubricPreviewViewSet
from judging.api.views.responses import ResponseViewSet, StatisticsViewSet
from judging.api.views.verdicts import VerdictViewSet

project_patterns: list[URLPattern | URLResolver] = [
    path("responses", ResponseViewSet.as_view({"get": "list"})),
    path("responses/sample", ResponseViewSet.as_view({"post": "sample_responses"})),
    path("responses/judge", ResponseViewSet.as_view({"post": "judge_responses"})),
    path("verdicts", VerdictViewSet.as_view({"get": "list"})),
    path("verdicts/<int:id>/call", VerdictViewSet.as_view({"get": "get_call"})),
    path("failures", StatisticsViewSet.as_view({"get": "get_failure_rates"})),
    path("queries/<int:id>/uniform-items", StatisticsViewSet.as_view({"get": "list_uniform_items"})),
    path("judges", JudgeViewSet.as_view({"get": "list"})),
    path("judges/choices", JudgeViewSet.as_view({"get": "list_choices"})),
    path("judges/cascades", JudgeViewSet.as_view({"post": "create_cascade"})),
    path("judges/panels", JudgeViewSet.as_view({"post": "create_panel"})),
    path("judges/<int:id>/use", JudgeViewSet.as_view({"post": "activate_judge"})),
    path("judges/<int:id>/retry", JudgeViewSet.as_view({"post": "retry_unscored"})),
    path("rubrics/<int:id>/trials", RubricPreviewViewSet.as_view({"post": "create"})),
    path("trials/<int:id>", RubricPreviewViewSet.as_view({"get": "retrieve"})),
    path("", include("judging.taxonomy.api.urls")),
]
urlpatterns = [path("projects/<slug:slug>/", include(project_patterns))]
