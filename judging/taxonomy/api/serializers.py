"""Request and response bodies for the error taxonomy. A version's content has the format of a taxonomy file."""

from rest_framework import serializers

from apter.taxonomy.mining import MAX_TRACES
from judging.actions.sampling import MAX_OUTPUT_TOKENS, MAX_RESPONSES_PER_QUERY
from judging.api.fields import JudgeChoiceField
from judging.models import ModeReport, Taxonomy
from judging.taxonomy.actions.mining import MIN_ANSWER_TOKENS, MiningConfig
from judging.taxonomy.actions.modes import MAX_DESCRIPTION_LENGTH, MAX_DETAILS_LENGTH, MAX_KEYWORD_LENGTH
from workspace.rest.serializers import ConnectionField, IntervalSerializer, RateSerializer, StrictSerializer, TextField


class TaxonomyVersionSerializer(serializers.ModelSerializer[Taxonomy]):
    author = serializers.CharField(source="author.username", allow_null=True)

    class Meta:
        model = Taxonomy
        fields = ["id", "number", "note", "approved", "author", "created_at"]


class TaxonomyMetricsSerializer(serializers.Serializer[dict[str, object]]):
    specificity = RateSerializer(source="accuracy.specificity")
    recall = RateSerializer(source="accuracy.recall")
    balanced_accuracy = IntervalSerializer(source="accuracy.balanced_accuracy", allow_null=True)
    modes = serializers.DictField(
        source="rates_by_mode",
        child=serializers.ListField(child=RateSerializer(), min_length=2, max_length=2),
        help_text="Each mode's true positive rate and false positive rate.",
    )


class MiningRequestSerializer(StrictSerializer[None]):
    miner = ConnectionField("writer", help_text="The model that names the errors.")
    most = serializers.IntegerField(
        source="max_traces",
        default=MiningConfig.max_traces,
        min_value=1,
        max_value=MAX_TRACES,
        help_text="Max traces to mine.",
    )
    policy = ConnectionField("policy", is_optional=True, help_text="A model to sample answers from first.")
    per_query = serializers.IntegerField(default=MiningConfig.per_query, min_value=1, max_value=MAX_RESPONSES_PER_QUERY)
    max_tokens = serializers.IntegerField(
        default=MiningConfig.max_tokens, min_value=MIN_ANSWER_TOKENS, max_value=MAX_OUTPUT_TOKENS
    )
    hold_back = serializers.BooleanField(
        source="use_holdout", default=True, help_text="Hold out some queries, to test and prune the taxonomy on."
    )
    afresh = serializers.BooleanField(
        source="discard_existing_modes", default=False, help_text="Start from scratch, without the existing modes."
    )


class ClassificationRequestSerializer(StrictSerializer[None]):
    judge = JudgeChoiceField()
    only_labelled = serializers.BooleanField(
        default=False, help_text="Only responses that are known to be right or wrong."
    )


class ModeRequestSerializer(StrictSerializer[None]):
    # The validated values are the keyword arguments of `save_mode`.
    description = TextField(MAX_DESCRIPTION_LENGTH, help_text="The error.")
    keyword = serializers.CharField(max_length=MAX_KEYWORD_LENGTH, help_text="A broad topic.")
    details = TextField(MAX_DETAILS_LENGTH, default="", allow_blank=True, help_text="How to verify it.")
    seen = serializers.CharField(
        source="expected_fingerprint",
        default="",
        allow_blank=True,
        help_text="For a change: it is rejected if the mode no longer has this fingerprint.",
    )


class ModeChangeSerializer(ModeRequestSerializer):
    enabled = serializers.BooleanField(required=False, allow_null=True)


class ModeMergeSerializer(StrictSerializer[None]):
    into = TextField(source="target_id", trim_whitespace=False, help_text="The ID of the mode that remains.")


class ModeReportSerializer(serializers.ModelSerializer[ModeReport]):
    class Meta:
        model = ModeReport
        fields = ["id", "mode", "response", "note", "reviewer", "is_open"]
