"""Request and response bodies. Where a field's name on the wire differs from the model's, `source` maps it."""

from typing import Any

import pydantic
from django.db.models import QuerySet
from rest_framework import serializers

from apter import cases
from apter.frameworks.criterion import MAX_DESCRIPTION_LENGTH
from apter.generation.estimate import StageUsage
from rubrics.forms.generation import DEFAULT_QUERY_SELECTION, MAX_ANALYSTS, METHOD_CHOICES, QUERY_SELECTION_CHOICES
from rubrics.forms.queries import APPROVAL_CHOICES, SPLIT_CHOICES, STATE_CHOICES
from rubrics.forms.spot_checks import (
    DEFAULT_ALLOWED_DEFECTS,
    DEFAULT_DEFECT_PERCENT,
    MAX_ALLOWED_DEFECTS,
    MAX_DEFECT_PERCENT,
)
from rubrics.models import Generation, GenerationTask, Query, Rubric, SpotCheck, SpotCheckEntry, Stage
from rubrics.selectors.costs import CostEstimate
from rubrics.selectors.spot_checks import SpotCheckStatus
from workspace.models import Connection
from workspace.rest.serializers import MAX_ID, ConnectionField, IdField, StrictSerializer, TextField

MAX_DECISIONS = 1_000
MAX_QUERY_LIMIT = 1_000_000


class QueryFilterSerializer(serializers.Serializer[None]):
    """The `filters` of `filter_queries`."""

    text = serializers.CharField(required=False, allow_blank=True)
    state = serializers.ChoiceField(STATE_CHOICES, required=False)
    split = serializers.ChoiceField(SPLIT_CHOICES, required=False)
    approval = serializers.ChoiceField(APPROVAL_CHOICES, required=False)
    criterion = serializers.CharField(required=False, allow_blank=True)
    key = serializers.CharField(required=False, allow_blank=True, help_text="The query's ID in case files.")

    def validate(self, attrs: dict[str, str]) -> dict[str, str]:
        """Drop the empty values, which mean no filter."""
        return {name: value for name, value in attrs.items() if value}


class QuerySerializer(serializers.ModelSerializer[Query]):
    warnings = serializers.JSONField(source="rubric.warnings", allow_null=True)
    state = serializers.CharField()

    class Meta:
        model = Query
        fields = ["id", "key", "text", "split", "rubric", "warnings", "state"]


class NewQuerySerializer(StrictSerializer[None]):
    prompt = TextField(cases.MAX_TEXT_LENGTH)
    reference = TextField(cases.MAX_TEXT_LENGTH, default="", allow_blank=True, help_text="A reference answer.")
    split = serializers.ChoiceField(SPLIT_CHOICES[1:], default="train")


class RubricVersionSerializer(serializers.ModelSerializer[Rubric]):
    author = serializers.CharField(source="author.username", allow_null=True)

    class Meta:
        model = Rubric
        fields = [
            "id",
            "number",
            "origin",
            "status",
            "status_note",
            "note",
            "findings",
            "warnings",
            "author",
            "created_at",
        ]


class RubricEdit(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    items: list[cases.Item] = pydantic.Field(min_length=1, max_length=cases.MAX_ITEMS)
    expected_rubric_id: int | None = pydantic.Field(
        None,
        alias="seen",
        ge=0,
        le=MAX_ID,
        description="The ID of the version that you read. The edit is rejected if there is a newer one.",
    )


class ItemList(pydantic.RootModel[list[cases.Item]]):
    pass


class RegenerationSerializer(StrictSerializer[None]):
    note = TextField(MAX_DESCRIPTION_LENGTH, help_text="What should be different.")


class RubricDecisionSerializer(StrictSerializer[None]):
    rubrics = serializers.ListField(
        source="rubric_ids",
        child=IdField(),
        min_length=1,
        max_length=MAX_DECISIONS,
        help_text="The IDs of current versions. If one is outdated, none is changed.",
    )
    status = serializers.ChoiceField([Rubric.Status.APPROVED.value, Rubric.Status.REJECTED.value])


class GapsSerializer(serializers.Serializer[dict[str, Any]]):
    never_routed = serializers.ListField(source="unrouted_codes", child=serializers.CharField())
    unfitted_queries = serializers.ListField(source="unmatched_query_ids", child=serializers.IntegerField())


class GenerationSerializer(serializers.ModelSerializer[Generation]):
    recipe = serializers.JSONField(source="config")

    class Meta:
        model = Generation
        fields = ["id", "kind", "recipe", "note", "job"]


class _RoleConnectionField(serializers.PrimaryKeyRelatedField[Connection]):
    """The model of one role. Null means `writer`. It has no default, so that leaving it out differs from null."""

    def __init__(self) -> None:
        super().__init__(pk_field=IdField(), required=False, allow_null=True)

    def get_queryset(self) -> QuerySet[Connection]:
        return self.context["project"].connections.all()


class NewGenerationSerializer(StrictSerializer[None]):
    """A setting that is left out takes its value from the last generation."""

    writer = ConnectionField("writer", help_text="The model of every role that has none of its own.")
    which = serializers.ChoiceField(QUERY_SELECTION_CHOICES, default=DEFAULT_QUERY_SELECTION)
    method = serializers.ChoiceField(METHOD_CHOICES, required=False)
    analysts = serializers.IntegerField(required=False, min_value=1, max_value=MAX_ANALYSTS)
    refine = serializers.BooleanField(required=False)
    limit = serializers.IntegerField(
        default=None,
        allow_null=True,
        min_value=1,
        max_value=MAX_QUERY_LIMIT,
        help_text="The maximum number of queries.",
    )
    router = _RoleConnectionField()
    analyst = _RoleConnectionField()
    consolidator = _RoleConnectionField()
    auditor = _RoleConnectionField()
    refiner = _RoleConnectionField()


class StageUsageSerializer(serializers.Serializer[StageUsage]):
    calls = serializers.IntegerField()
    prompt_tokens = serializers.IntegerField()
    reply_tokens = serializers.IntegerField()


class CostEstimateSerializer(serializers.Serializer[CostEstimate]):
    usage = StageUsageSerializer()
    cost = serializers.FloatField(allow_null=True)
    unpriced = serializers.ListField(source="unpriced_model_names", child=serializers.CharField())


class GenerationTaskSerializer(serializers.ModelSerializer[GenerationTask]):
    problem = serializers.CharField(source="error_message")
    unfitted = serializers.BooleanField(source="no_matching_criterion")

    class Meta:
        model = GenerationTask
        fields = ["id", "query", "generation", "result", "finished", "problem", "unfitted"]


class StageSerializer(serializers.ModelSerializer[Stage]):
    prompt_tokens = serializers.IntegerField(source="input_tokens")
    reply_tokens = serializers.IntegerField(source="output_tokens")

    class Meta:
        model = Stage
        fields = ["id", "role", "model", "prompt", "reply", "output", "prompt_tokens", "reply_tokens"]


class InstructionsSerializer(StrictSerializer[None]):
    text = TextField(MAX_DESCRIPTION_LENGTH, default="", allow_blank=True)


class SpotCheckSerializer(serializers.ModelSerializer[SpotCheck]):
    limit = serializers.FloatField(source="max_defect_rate")
    size = serializers.IntegerField(source="batch_size")

    class Meta:
        model = SpotCheck
        fields = ["id", "limit", "size", "state"]


class NewSpotCheckSerializer(StrictSerializer[None]):
    limit = serializers.IntegerField(
        source="max_defect_percent",
        default=DEFAULT_DEFECT_PERCENT,
        min_value=1,
        max_value=MAX_DEFECT_PERCENT,
        help_text="The highest defect rate that you accept, in percent.",
    )
    allowed = serializers.IntegerField(
        source="allowed_defects",
        default=DEFAULT_ALLOWED_DEFECTS,
        min_value=0,
        max_value=MAX_ALLOWED_DEFECTS,
        help_text="The defects that the sample may contain.",
    )


class SpotCheckStatusSerializer(serializers.Serializer[SpotCheckStatus]):
    sample = serializers.IntegerField(source="sample_size")
    read = serializers.IntegerField(source="reviewed_count")
    defects = serializers.IntegerField(source="defect_count")
    bound = serializers.FloatField(source="defect_rate_bound")
    passes = serializers.BooleanField(source="has_passed")


class SpotCheckEntrySerializer(serializers.ModelSerializer[SpotCheckEntry]):
    query = serializers.IntegerField(source="rubric.query_id")
    sound = serializers.BooleanField(source="is_valid", allow_null=True)

    class Meta:
        model = SpotCheckEntry
        fields = ["id", "query", "rubric", "sound"]
