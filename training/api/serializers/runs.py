"""The bodies of preflights, runs and their diagnostics. The API calls a preflight a plan."""

from typing import Any, get_args

import pydantic
from rest_framework import serializers

from apter.deficiency import DeficiencyState
from apter.errors import format_field_error
from apter.training.config import PRESETS, RunConfig
from judging.api.fields import JudgeChoiceField
from training.api.fields import PolicyField, RepairerField, RunSettingsField, get_api_name
from training.models import Repair, Run, RunPreflight, SftSample, Snapshot, Step, StoredRollout
from training.selectors.deficiencies import Deficiency
from workspace.api.serializers import JobSerializer
from workspace.rest.serializers import IdField, IntervalSerializer, RateSerializer, StrictSerializer


class PreflightRequestSerializer(StrictSerializer[None]):
    """The models and settings of a run. A setting that is left out has the preset's value."""

    policy = PolicyField(help_text="The model to train.")
    judge = JudgeChoiceField()
    repairer = RepairerField(help_text="The model that writes the repairs. Only Ada-IFT uses it.")
    preset = serializers.ChoiceField(list(PRESETS), default="cpu")
    settings = RunSettingsField(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Add `config`, which is the preset with `settings` applied."""
        settings = PRESETS[attrs["preset"]].config.model_dump() | attrs.get("settings", {})
        try:
            return attrs | {"config": RunConfig.model_validate(settings)}
        except pydantic.ValidationError as error:
            first_error = error.errors()[0]
            field_path = ["settings", *(get_api_name(str(segment)) for segment in first_error["loc"])]
            raise serializers.ValidationError(format_field_error(field_path, first_error["msg"])) from None


class PreflightSerializer(serializers.Serializer[RunPreflight]):
    id = IdField()
    policy = serializers.CharField()
    judge = IdField(source="judge_id")
    settings = RunSettingsField()
    findings = serializers.JSONField(allow_null=True, help_text="Null until the check has finished.")
    job = IdField(source="job_id", allow_null=True)
    run = IdField(source="run.number", allow_null=True, help_text="The number of its run, once it is launched.")


class RunSerializer(serializers.Serializer[Run]):
    id = IdField()
    number = IdField()
    outside = serializers.CharField(source="external_name", help_text="Its name, if your own trainer drives it.")
    policy = serializers.CharField()
    judge = IdField(source="judge_id")
    settings = RunSettingsField()
    job = IdField(source="job_id")
    state = serializers.CharField(source="job.state")


class StepSerializer(serializers.Serializer[Step]):
    id = IdField()
    number = IdField()
    reward = serializers.FloatField(source="mean_reward", allow_null=True)
    mean_tokens = serializers.FloatField()
    rollouts = serializers.IntegerField(source="rollout_count")
    unscored = serializers.IntegerField(source="unscored_count")
    gated = serializers.ListField(source="gated_criteria", child=serializers.CharField())


class RepairSerializer(serializers.Serializer[Repair]):
    id = IdField()
    step = IdField(source="step.number")
    criteria = serializers.ListField(child=serializers.CharField())
    repaired = serializers.ListField(source="repaired_criteria", child=serializers.CharField())
    samples = serializers.ListField(source="sft_sample_ids", child=IdField(), allow_null=True)


class SnapshotSerializer(serializers.Serializer[Snapshot]):
    id = IdField()
    step = IdField()
    size = serializers.IntegerField(source="size_bytes", help_text="In bytes.")


class DeficiencySerializer(serializers.Serializer[Deficiency]):
    """`failures` covers the criterion's recent observations, and `before` those that led to its last repair."""

    criterion = serializers.CharField()
    name = serializers.CharField()
    state = serializers.ChoiceField(get_args(DeficiencyState))
    failures = RateSerializer(source="failure_rate")
    corrected = IntervalSerializer(source="corrected_rate", allow_null=True)
    labels = serializers.IntegerField(source="label_count")
    trusted = serializers.BooleanField(source="is_judge_trusted", allow_null=True)
    by_rule = serializers.BooleanField(source="is_checked_by_rule")
    repairs = serializers.ListField(source="repair_steps", child=serializers.IntegerField())
    before = RateSerializer(source="rate_before_repair", allow_null=True)
    helped = serializers.BooleanField(source="repair_helped", allow_null=True)


class DiagnosticsSerializer(serializers.Serializer[dict[str, Any]]):
    job = JobSerializer()
    settings = RunSettingsField()
    steps = StepSerializer(many=True)
    criteria = DeficiencySerializer(many=True)
    repairs = RepairSerializer(many=True)
    snapshots = SnapshotSerializer(many=True)


class StoredRolloutSerializer(serializers.Serializer[StoredRollout]):
    id = IdField()
    step = IdField(source="step.number")
    kind = serializers.CharField()
    criterion = serializers.CharField()
    response = IdField(source="response_id")
    query = IdField(source="response.query_id")
    text = serializers.CharField(source="response.text")


class RepairSampleSerializer(serializers.Serializer[SftSample]):
    id = IdField()
    step = IdField(source="step.number")
    rubric = IdField(source="rubric_id")
    criterion = serializers.CharField()
    before = serializers.CharField(source="original_text", allow_null=True)
    text = serializers.CharField()
    findings_before = serializers.JSONField(source="original_verdicts")
    findings = serializers.JSONField(source="verdicts")
    refusal = serializers.CharField(source="rejection_reason", help_text="Empty if the sample was accepted.")


class BatchKeySerializer(serializers.Serializer[None]):
    """The path parameter that names a batch."""

    key = serializers.RegexField(r"^[A-Za-z0-9_-]{1,64}$", trim_whitespace=False)
