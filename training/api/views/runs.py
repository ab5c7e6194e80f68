"""A project's preflights, runs and snapshots."""

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from judging.actions.judges import resolve_judge_choice
from judging.selectors.visibility import get_hidden_response_ids
from training.actions import runs
from training.actions.external_runs import finish_external_run
from training.actions.failure_statistics import load_deficiencies
from training.actions.preflight import start_preflight
from training.actions.snapshots import delete_snapshot
from training.api.filters import RunFilterSet, SftSampleFilterSet, StoredRolloutFilterSet
from training.api.serializers.runs import (
    DiagnosticsSerializer,
    PreflightRequestSerializer,
    PreflightSerializer,
    RepairSampleSerializer,
    RunSerializer,
    StoredRolloutSerializer,
)
from training.models import Run, SftSample, StoredRollout
from training.presenters.snapshots import build_snapshot_download
from training.selectors.rollouts import get_visible_rollouts, get_visible_sft_samples
from training.selectors.runs import get_repairs, get_snapshots
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import FILE_DOWNLOAD, NO_CONTENT
from workspace.rest.serializers import SecretSerializer
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Training"])
class PreflightViewSet(ProjectViewSet):
    serializer_class = PreflightSerializer
    required_roles = {"create": Role.ADMIN, "retrieve": Role.ADMIN, "launch_run": Role.ADMIN}

    @extend_schema(request=PreflightRequestSerializer)
    def create(self, request: Request) -> Response:
        """Start checking a run's settings. Launch the run once the plan has its findings."""
        body = self.validate_body(PreflightRequestSerializer)
        judge = resolve_judge_choice(body["judge"])
        preflight = start_preflight(
            self.project, body["policy"], judge, body["repairer"], body["config"], actor=self.actor
        )
        return Response(PreflightSerializer(preflight).data)

    def retrieve(self, request: Request, id: int) -> Response:
        return Response(PreflightSerializer(find_object(self.project.preflights.all(), id=id)).data)

    @extend_schema(request=None, responses=RunSerializer)
    def launch_run(self, request: Request, id: int) -> Response:
        """Launch the run of a plan that passed its check. A second call returns the same run."""
        run = runs.launch_run(find_object(self.project.preflights.all(), id=id), actor=self.actor)
        return Response(RunSerializer(run).data)


@extend_schema(tags=["Training"])
class RunViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = RunSerializer
    filterset_class = RunFilterSet
    required_roles = {
        "list": Role.VIEWER,
        "retrieve": Role.VIEWER,
        "pause_run": Role.ADMIN,
        "launch_control": Role.ADMIN,
        "start_manually": Role.ADMIN,
        "finish_run": Role.ADMIN,
    }

    def get_queryset(self) -> QuerySet[Run]:
        return self.project.runs.select_related("job").defer("log")

    @extend_schema(responses=DiagnosticsSerializer)
    def retrieve(self, request: Request, number: int) -> Response:
        """Return a run's steps, failure rates by criterion, repairs and snapshots."""
        run = find_object(self.get_queryset(), number=number)
        diagnostics = {
            "job": run.job,
            "settings": run.settings,
            "steps": run.steps.defer("failure_counts"),
            "criteria": load_deficiencies(run, get_hidden_response_ids(self.actor, self.project)),
            "repairs": get_repairs(run).order_by("step__number"),
            "snapshots": run.snapshots.all(),
        }
        return Response(DiagnosticsSerializer(diagnostics).data)

    @extend_schema(request=None, responses=NO_CONTENT)
    def pause_run(self, request: Request, number: int) -> Response:
        """Pause a run after its next step. Retry its job to resume it."""
        runs.request_pause(find_object(self.get_queryset(), number=number), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None)
    def launch_control(self, request: Request, number: int) -> Response:
        """Launch the control of a finished Ada-IFT run."""
        control_run = runs.launch_control_run(find_object(self.get_queryset(), number=number), actor=self.actor)
        return Response(RunSerializer(control_run).data)

    @extend_schema(request=None, responses=SecretSerializer)
    def start_manually(self, request: Request, number: int) -> Response:
        """Start a run without a worker. The secret is the `APTER_RUN_TOKEN` for `apter train`."""
        token = runs.start_manually(find_object(self.get_queryset(), number=number), actor=self.actor)
        return Response({"secret": token})

    @extend_schema(request=None, responses=NO_CONTENT)
    def finish_run(self, request: Request, number: int) -> Response:
        """Mark a run of your own trainer as finished."""
        finish_external_run(find_object(self.get_queryset(), number=number))
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["Training"])
class StoredRolloutViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = StoredRolloutSerializer
    filterset_class = StoredRolloutFilterSet
    required_roles = {"list": Role.VIEWER}

    def get_queryset(self) -> QuerySet[StoredRollout]:
        run = find_object(self.project.runs.all(), number=self.kwargs["number"])
        rollouts = get_visible_rollouts(run, get_hidden_response_ids(self.actor, self.project))
        return rollouts.select_related("step", "response").defer("step__failure_counts")


@extend_schema(tags=["Training"])
class SftSampleViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = RepairSampleSerializer
    filterset_class = SftSampleFilterSet
    required_roles = {"list": Role.VIEWER}

    def get_queryset(self) -> QuerySet[SftSample]:
        run = find_object(self.project.runs.all(), number=self.kwargs["number"])
        samples = get_visible_sft_samples(run, get_hidden_response_ids(self.actor, self.project))
        return samples.select_related("step").defer("step__failure_counts")


@extend_schema(tags=["Training"])
class SnapshotViewSet(ProjectViewSet):
    required_roles = {"download_snapshot": Role.ADMIN, "destroy": Role.ADMIN}

    @extend_schema(responses=FILE_DOWNLOAD)
    def download_snapshot(self, request: Request, id: int) -> FileResponse:
        """Download the zip archive of a snapshot's weights and model card."""
        return build_snapshot_download(find_object(get_snapshots(self.project), id=id))

    @extend_schema(responses=NO_CONTENT)
    def destroy(self, request: Request, id: int) -> Response:
        delete_snapshot(find_object(get_snapshots(self.project), id=id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)
