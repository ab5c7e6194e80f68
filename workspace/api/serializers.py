"""Request and response bodies. Where a field's name on the wire differs from the model's, `source` maps it."""

from typing import Any

from rest_framework import serializers

from workspace.models import AuditEntry, Connection, Invitation, Job, Membership, Project, Role, Token
from workspace.rest.serializers import IntegerChoiceField, StrictModelSerializer, StrictSerializer

CAPABILITY_WIRE_NAMES = {
    "unsupported_parameters": "rejects",
    "supports_json_schema": "schemas",
    "is_reasoning_model": "thinks",
    "reports_token_usage": "counts_tokens",
    "context_length": "context",
}
CONNECTION_SETTINGS = (
    "model",
    "base_url",
    "name",
    "version",
    "concurrency",
    "calls_per_minute",
    "tokens_per_minute",
    "prompt_price",
    "reply_price",
    "cached_price",
    "spending_cap",
)
PRICE_SOURCES: dict[str, dict[str, Any]] = {
    "prompt_price": {"source": "input_token_price"},
    "reply_price": {"source": "output_token_price"},
    "cached_price": {"source": "cached_input_token_price"},
}


class ProjectSerializer(serializers.ModelSerializer[Project]):
    model_written = serializers.BooleanField(source="model_generated")

    class Meta:
        model = Project
        fields = ["id", "slug", "name", "model_written", "archived", "local_only"]


class NewProjectSerializer(StrictModelSerializer[Project]):
    class Meta:
        model = Project
        fields = ["name"]


class ProjectSettingsSerializer(NewProjectSerializer):
    class Meta(NewProjectSerializer.Meta):
        fields = ["name", "local_only", "archived"]


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    at = serializers.DateTimeField(source="created_at")
    user = serializers.CharField(source="user.username", allow_null=True)

    class Meta:
        model = AuditEntry
        fields = ["id", "at", "user", "action", "details"]


class RoleSerializer(StrictSerializer[None]):
    role = IntegerChoiceField(Role.choices)


class MemberSerializer(serializers.ModelSerializer[Membership]):
    username = serializers.CharField(source="user.username")

    class Meta:
        model = Membership
        fields = ["id", "username", "role"]


class InvitationSerializer(serializers.ModelSerializer[Invitation]):
    class Meta:
        model = Invitation
        fields = ["id", "role", "expires_at"]


class TokenSerializer(serializers.ModelSerializer[Token]):
    owner = serializers.CharField(source="user.username")
    used_on = serializers.DateField(source="last_used_on", allow_null=True)

    class Meta:
        model = Token
        fields = ["id", "name", "role", "owner", "used_on"]


class NewTokenSerializer(StrictModelSerializer[Token]):
    role = IntegerChoiceField(Role.choices)

    class Meta:
        model = Token
        fields = ["name", "role"]


class ConnectionSerializer(serializers.ModelSerializer[Connection]):
    problem = serializers.CharField(source="error_message")
    traits = serializers.SerializerMethodField(help_text="The capabilities that the model's check found.")

    class Meta:
        model = Connection
        fields = ["id", "status", "problem", "traits", *CONNECTION_SETTINGS]
        extra_kwargs = PRICE_SOURCES

    def get_traits(self, connection: Connection) -> dict[str, Any]:
        return {CAPABILITY_WIRE_NAMES.get(name, name): value for name, value in connection.capabilities.items()}


class ConnectionSettingsSerializer(StrictModelSerializer[Connection]):
    class Meta:
        model = Connection
        fields = [*CONNECTION_SETTINGS, "api_key"]
        extra_kwargs = PRICE_SOURCES


class JobSerializer(serializers.ModelSerializer[Job]):
    done = serializers.IntegerField(source="completed_count")
    total = serializers.IntegerField(source="total_count")
    tokens_read = serializers.IntegerField(source="input_tokens")
    tokens_cached = serializers.IntegerField(source="cached_input_tokens")
    tokens_written = serializers.IntegerField(source="output_tokens")

    class Meta:
        model = Job
        fields = [
            "id",
            "kind",
            "title",
            "state",
            "message",
            "done",
            "total",
            "attempt",
            "started_at",
            "finished_at",
            "tokens_read",
            "tokens_cached",
            "tokens_written",
            "cost",
        ]
