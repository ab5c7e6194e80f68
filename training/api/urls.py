"""The training app's paths under `/api/`."""

from django.urls import include, path

from training.api.views.evaluations import EvaluationViewSet
from training.api.views.runs import (
    PreflightViewSet,
    RunViewSet,
    SftSampleViewSet,
    SnapshotViewSet,
    StoredRolloutViewSet,
)
from training.api.views.trainers import ExternalRunViewSet, TrainerViewSet

project_patterns = [
    path("plans", PreflightViewSet.as_view({"post": "create"})),
    path("plans/<int:id>", PreflightViewSet.as_view({"get": "retrieve"})),
    path("plans/<int:id>/launch", PreflightViewSet.as_view({"post": "launch_run"})),
    path("runs", RunViewSet.as_view({"get": "list"})),
    path("runs/<int:number>", RunViewSet.as_view({"get": "retrieve"})),
    path("runs/<int:number>/pause", RunViewSet.as_view({"post": "pause_run"})),
    path("runs/<int:number>/control", RunViewSet.as_view({"post": "launch_control"})),
    path("runs/<int:number>/by-hand", RunViewSet.as_view({"post": "start_manually"})),
    path("runs/<int:number>/finish", RunViewSet.as_view({"post": "finish_run"})),
    path("runs/<int:number>/rollouts", StoredRolloutViewSet.as_view({"get": "list"})),
    path("runs/<int:number>/samples", SftSampleViewSet.as_view({"get": "list"})),
    path("snapshots/<int:id>", SnapshotViewSet.as_view({"get": "download_snapshot", "delete": "destroy"})),
    path("evaluations", EvaluationViewSet.as_view({"get": "list", "post": "create"})),
    path("evaluations/<int:id>", EvaluationViewSet.as_view({"get": "retrieve"})),
    path("runs/outside", ExternalRunViewSet.as_view({"post": "join_run"})),
    path(
        "runs/<int:number>/batches/<str:key>", ExternalRunViewSet.as_view({"put": "submit_batch", "get": "get_batch"})
    ),
]
trainer_patterns = [
    path("inputs", TrainerViewSet.as_view({"get": "get_inputs"})),
    path("batches", TrainerViewSet.as_view({"post": "submit_batch"})),
    path("batches/<str:key>", TrainerViewSet.as_view({"get": "get_batch"})),
    path("steps/<int:number>", TrainerViewSet.as_view({"put": "record_step"})),
    path("steps/<int:number>/lesson", TrainerViewSet.as_view({"get": "get_sft_samples"})),
    path(
        "steps/<int:number>/snapshot/<int:offset>-of-<int:size>",
        TrainerViewSet.as_view({"put": "upload_snapshot_part"}),
    ),
]
urlpatterns = [
    path("projects/<slug:slug>/", include(project_patterns)),
    path("runs/<int:id>/", include(trainer_patterns)),
]
