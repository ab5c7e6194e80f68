"""Serializer fields for a run's settings and models, and for the subject of an evaluation."""

from typing import Any, NoReturn

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apter.training.config import API_FIELD_NAMES, RunConfig
from training.models import Snapshot
from training.selectors.model_choices import get_evaluation_subjects, select_default_policy
from workspace.models import Connection
from workspace.rest.serializers import ConnectionField
from workspace.selectors.connections import get_default_connection

Settings = dict[str, Any]


def get_api_name(config_field_name: str) -> str:
    """Return the name that a `RunConfig` field has in the API."""
    return API_FIELD_NAMES.get(config_field_name, config_field_name)


def _build_settings_schema() -> dict[str, Any]:
    """Build the JSON schema of `RunConfig`, with the API's property names."""
    schema = RunConfig.model_json_schema()
    schema["properties"] = {get_api_name(name): value for name, value in schema["properties"].items()}
    return schema


@extend_schema_field(_build_settings_schema(), component_name="RunSettings")
class RunSettingsField(serializers.Field[Settings, Settings, Settings, Any]):
    """Translates the keys of any subset of a run's settings between the API and `RunConfig`. Values pass unchecked."""

    def to_internal_value(self, data: object) -> Settings:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Input should be an object")
        config_names = {get_api_name(name): name for name in RunConfig.model_fields}
        for api_name in data:
            if api_name not in config_names:
                raise serializers.ValidationError({api_name: "Extra inputs are not permitted"})
        return {config_names[api_name]: value for api_name, value in data.items()}

    def to_representation(self, value: Settings) -> Settings:
        return {get_api_name(name): setting for name, setting in value.items()}


class PolicyField(ConnectionField):
    """The model to train. Left out, it is the project's default policy, or its first trainable model."""

    def __init__(self, **options: Any) -> None:
        super().__init__("policy", **options)

    def get_default(self) -> Connection:
        project = self.context["project"]
        policy = select_default_policy(project, preferred=get_default_connection(project, "policy"))
        if policy is None:
            raise serializers.ValidationError("Add a model with no server URL, since training needs its weights.")
        return policy


class RepairerField(ConnectionField):
    """The model that writes repairs, or null. Left out, it is the project's default repairer."""

    def __init__(self, **options: Any) -> None:
        super().__init__("repairer", is_optional=True, **options)

    def get_default(self) -> Connection | None:
        return get_default_connection(self.context["project"], "repairer")


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "integer"}]})
class SubjectField(serializers.Field[Snapshot | Connection, str | int, str, Any]):
    """One of the project's models, as its ID, or one of its snapshots, as `snapshot-ID`."""

    default_error_messages = {"invalid_choice": "{subject!r} is not a model or a snapshot of this project."}

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def get_default(self) -> NoReturn:
        """Reject a request without a subject. The published schema lists no field of this body as required."""
        self.fail("required")

    def to_internal_value(self, data: str | int) -> Snapshot | Connection:
        subjects = get_evaluation_subjects(self.context["project"])
        if str(data) not in subjects:
            self.fail("invalid_choice", subject=data)
        return subjects[str(data)]
