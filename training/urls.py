"""The training pages of a project."""

from django.urls import path

from training.views import dashboard, evaluations, launching, rollouts, runs

urlpatterns = [
    path("", dashboard.show_overview, name="overview"),
    path("dashboard/", dashboard.show_dashboard, name="dashboard"),
    path("runs/", runs.list_runs, name="runs"),
    path("runs/new/", launching.configure_run, name="launch"),
    path("runs/new/<int:id>/", launching.review_preflight, name="run-preflight"),
    path("runs/compare/", dashboard.compare_runs, name="compare-runs"),
    path("runs/<int:number>/", runs.show_run, name="run"),
    path("runs/<int:number>/pause/", runs.pause_run, name="pause-run"),
    path("runs/<int:number>/by-hand/", runs.start_run_manually, name="start-run-manually"),
    path("runs/<int:number>/finish/", runs.finish_run, name="finish-run"),
    path("runs/<int:number>/control/", launching.launch_control, name="control-run"),
    path("runs/<int:number>/rollouts/", rollouts.list_rollouts, name="run-rollouts"),
    path("runs/<int:number>/samples/", rollouts.list_sft_samples, name="run-samples"),
    path("runs/snapshots/<int:id>/", runs.download_or_delete_snapshot, name="snapshot"),
    path("evaluations/", evaluations.list_evaluations, name="evaluations"),
    path("evaluations/new/", evaluations.create_evaluation, name="new-evaluation"),
    path("evaluations/<int:id>/", evaluations.show_evaluation, name="evaluation"),
]
