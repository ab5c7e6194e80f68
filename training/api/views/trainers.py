"""The routes that trainers call: a user's own with a project token, and ours with a run token."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from apter.training import protocol
from training.actions import batches, steps
from training.actions.external_runs import get_or_create_external_run, submit_external_batch
from training.actions.snapshots import receive_snapshot_part
from training.api.authentication import HasRunToken, RunTokenAuthentication
from training.api.serializers.runs import BatchKeySerializer, RunSerializer
from training.models import Run
from training.presenters.trainer_protocol import build_batch_state, build_trainer_inputs
from training.selectors import sft_samples
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Trainers"])
class ExternalRunViewSet(ProjectViewSet):
    """The public routes for a user's own trainer. Downloaded reward files call them, so they cannot change."""

    required_roles = {"join_run": Role.ADMIN, "submit_batch": Role.ADMIN, "get_batch": Role.ADMIN}

    @extend_schema(request=protocol.ExternalRun, responses=RunSerializer)
    def join_run(self, request: Request) -> Response:
        """Start a run for your own trainer, or return the one that has this name."""
        params = protocol.ExternalRun.model_validate(request.data)
        run = get_or_create_external_run(self.project, params, actor=self.actor)
        run.job.refresh_from_db()
        return Response(RunSerializer(run).data)

    @extend_schema(request=protocol.ExternalBatch, responses=protocol.BatchState)
    def submit_batch(self, request: Request, number: int, key: str) -> Response:
        """Submit rollouts for scoring. Choose a new key for each batch. Sending a key again costs nothing."""
        _validate_batch_key(key)
        params = protocol.ExternalBatch.model_validate(request.data)
        run = find_object(self.project.runs.exclude(external_name=""), number=number)
        return Response(build_batch_state(submit_external_batch(run, key, params)))

    @extend_schema(responses=protocol.BatchState)
    def get_batch(self, request: Request, number: int, key: str) -> Response:
        """Return a batch's rewards, once the judge has scored it."""
        return Response(_get_batch_state(find_object(self.project.runs.all(), number=number), key))


@extend_schema(tags=["Trainers"])
class TrainerViewSet(GenericViewSet[Any]):
    """The private routes of `apter train`. The authentication class matches the path's `id` to the token's run."""

    authentication_classes = [RunTokenAuthentication]
    permission_classes = [HasRunToken]

    @property
    def run(self) -> Run:
        assert isinstance(self.request.auth, Run)
        return self.request.auth

    @extend_schema(responses=protocol.RunInputs)
    def get_inputs(self, request: Request, id: int) -> Response:
        return Response(build_trainer_inputs(self.run))

    @extend_schema(request=protocol.Batch, responses=protocol.BatchState)
    def submit_batch(self, request: Request, id: int) -> Response:
        batch = batches.submit_batch(self.run, protocol.Batch.model_validate(request.data))
        return Response(build_batch_state(batch))

    @extend_schema(responses=protocol.BatchState, operation_id="trainer_batches_retrieve")
    def get_batch(self, request: Request, id: int, key: str) -> Response:
        return Response(_get_batch_state(self.run, key))

    @extend_schema(request=protocol.StepReport, responses=protocol.StepResponse)
    def record_step(self, request: Request, id: int, number: int) -> Response:
        """Record a scored batch as this step, replacing the step and all later ones."""
        return Response(steps.record_step(self.run, number, protocol.StepReport.model_validate(request.data)))

    @extend_schema(responses=protocol.SftSamples)
    def get_sft_samples(self, request: Request, id: int, number: int) -> Response:
        step = find_object(self.run.steps.defer("failure_counts"), number=number)
        return Response(sft_samples.get_sft_samples(step))

    @extend_schema(request={"application/octet-stream": OpenApiTypes.BINARY}, responses=int)
    def upload_snapshot_part(self, request: Request, id: int, number: int, offset: int, size: int) -> Response:
        """Store the body as a part of the weights' zip archive, and return the number of bytes received so far."""
        receive_snapshot_part(self.run, number, offset, size, request.body)
        return Response(offset + len(request.body))


def _validate_batch_key(key: str) -> None:
    BatchKeySerializer(data={"key": key}).is_valid(raise_exception=True)


def _get_batch_state(run: Run, key: str) -> protocol.BatchState:
    _validate_batch_key(key)
    batch = find_object(run.batches.select_related("job").defer("rollouts", "verdicts"), key=key)
    return build_batch_state(batch)
