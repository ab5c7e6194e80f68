"""The review paths under `/api/`."""

from django.urls import include, path

from annotation.api.views.defects import DefectViewSet
from annotation.api.views.judges import AgreementViewSet, CandidateJudgeViewSet
from annotation.api.views.reviews import LabelViewSet, ReviewViewSet
from annotation.api.views.team import ReviewSettingsViewSet, TeamViewSet

project_patterns = [
    path("reviews", ReviewViewSet.as_view({"get": "list"})),
    path("reviews/next", ReviewViewSet.as_view({"post": "assign_next_task"})),
    path("reviews/give-up-blind", ReviewViewSet.as_view({"post": "skip_blind_tasks"})),
    path("reviews/<int:id>", ReviewViewSet.as_view({"put": "submit_review"})),
    path("reviews/<int:id>/skip", ReviewViewSet.as_view({"post": "skip_review"})),
    path("reviews/<int:id>/outside", ReviewViewSet.as_view({"post": "skip_outside_expertise"})),
    path("reviews/<int:id>/undo", ReviewViewSet.as_view({"post": "undo_review"})),
    path("responses/<int:id>/review", ReviewViewSet.as_view({"post": "start_response_review"})),
    path("labels", LabelViewSet.as_view({"get": "list"})),
    path("defects", DefectViewSet.as_view({"get": "list"})),
    path("defects/<int:id>/mend", DefectViewSet.as_view({"post": "replace_item_text"})),
    path("defects/<int:id>/remove", DefectViewSet.as_view({"post": "remove_item"})),
    path("defects/<int:id>/dismiss", DefectViewSet.as_view({"post": "dismiss_defect"})),
    path("desk", ReviewSettingsViewSet.as_view({"get": "retrieve", "patch": "partial_update"})),
    path("team", TeamViewSet.as_view({"get": "retrieve"})),
    path("members/<int:id>/subdomains", TeamViewSet.as_view({"put": "set_subdomains"})),
    path("judges/<int:id>/agreement", AgreementViewSet.as_view({"get": "retrieve"})),
    path("judges/<int:id>/candidates", CandidateJudgeViewSet.as_view({"post": "create"})),
    path("candidates", CandidateJudgeViewSet.as_view({"get": "list"})),
]
urlpatterns = [path("projects/<slug:slug>/", include(project_patterns))]
