"""Request and response bodies for responses, judges, verdicts and rubric previews."""

from rest_framework import serializers

from apter import cases
from apter.judge.combined import DEFAULT_CONFIDENCE
from judging.actions.judges import MAX_JUDGE_NAME_LENGTH, MIN_CASCADE_CONFIDENCE
from judging.actions.sampling import (
    DEFAULT_MAX_TOKENS,
    DEFAULT_TEMPERATURE,
    MAX_OUTPUT_TOKENS,
    MAX_RESPONSES_PER_QUERY,
    MAX_TEMPERATURE,
)
from judging.api.fields import JudgeChoiceField, MemberChoiceField
from judging.models import Judge, RubricPreview, Verdict
from judging.selectors.aggregates import get_non_rollout_models
from judging.selectors.calls import JudgeCall
from judging.selectors.judge_choices import JudgeChoice
from judging.selectors.scores import ScoredResponse
from judging.selectors.search import MIN_SCORE_PERCENT, VERDICT_FILTERS
from rubrics.forms.queries import SPLIT_CHOICES
from workspace.rest.serializers import MAX_ID, ConnectionField, StrictSerializer, TextField


class ResponseFilterSerializer(serializers.Serializer[None]):
    """Its validated values are the fields of `ResponseFilters`."""

    text = serializers.CharField(required=False, allow_blank=True)
    show = serializers.ChoiceField(list(VERDICT_FILTERS), source="verdict_filter", required=False, allow_blank=True)
    criterion = serializers.CharField(source="criterion_id", required=False, allow_blank=True)
    model = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    least = serializers.IntegerField(
        source="min_score_percent", required=False, min_value=MIN_SCORE_PERCENT, max_value=100, help_text="Min score, %"
    )
    most = serializers.IntegerField(
        source="max_score_percent", required=False, min_value=MIN_SCORE_PERCENT, max_value=100, help_text="Max score, %"
    )
    query = serializers.IntegerField(source="query_id", required=False, min_value=1, max_value=MAX_ID)
    rollouts = serializers.BooleanField(source="include_rollouts", required=False, help_text="Include rollouts.")


class ScoredResponseSerializer(serializers.Serializer[ScoredResponse]):
    id = serializers.IntegerField(source="response.id")
    key = serializers.CharField(source="response.key")
    query = serializers.IntegerField(source="response.query_id")
    model = serializers.CharField(source="response.model")
    text = serializers.CharField(source="response.text")
    correct = serializers.BooleanField(source="response.correct", allow_null=True)
    score = serializers.FloatField(allow_null=True)
    verdicts = serializers.SerializerMethodField(
        help_text="The effective verdicts, by item. Empty while a blind check hides them."
    )

    def get_verdicts(self, scored_response: ScoredResponse) -> dict[str, bool | None]:
        results = scored_response.item_results
        return {result.item.item_version.key: result.met for result in results if result.has_verdict}


class SamplingRequestSerializer(StrictSerializer[None]):
    # Apart from `connection`, the validated values are the fields of `SamplingConfig`.
    connection = ConnectionField("policy", help_text="The model that answers.")
    per_query = serializers.IntegerField(
        default=1,
        min_value=1,
        max_value=MAX_RESPONSES_PER_QUERY,
        help_text="Responses per query. Those already sampled with these settings count towards it.",
    )
    split = serializers.ChoiceField(SPLIT_CHOICES, default="", allow_blank=True)
    only_with_rubric = serializers.BooleanField(default=False)
    max_tokens = serializers.IntegerField(default=DEFAULT_MAX_TOKENS, min_value=1, max_value=MAX_OUTPUT_TOKENS)
    temperature = serializers.FloatField(default=DEFAULT_TEMPERATURE, min_value=0, max_value=MAX_TEMPERATURE)


class JudgingRequestSerializer(StrictSerializer[None]):
    judge = JudgeChoiceField()
    model = serializers.CharField(
        default="", allow_blank=True, trim_whitespace=False, help_text="Judge only the responses from this model."
    )

    def validate_model(self, model: str) -> str:
        if model and model not in get_non_rollout_models(self.context["project"]):
            raise serializers.ValidationError(f"No response is from the model {model}.")
        return model


class FailureRateFilterSerializer(serializers.Serializer[None]):
    model = serializers.CharField(default="", allow_blank=True, trim_whitespace=False)


class JudgeVerdictSerializer(serializers.ModelSerializer[Verdict]):
    wording = serializers.IntegerField(source="item_version_id", help_text="The ID of the item's version.")
    item = serializers.CharField(source="item_key")

    class Meta:
        model = Verdict
        fields = ["id", "response", "wording", "item", "judge", "met", "p", "reason", "quote"]


class JudgeCallSerializer(serializers.Serializer[JudgeCall]):
    prompt = serializers.CharField()
    reply = serializers.CharField(allow_blank=True)


class JudgeSerializer(serializers.ModelSerializer[Judge]):
    in_use = serializers.BooleanField(source="is_active")

    class Meta:
        model = Judge
        fields = ["id", "name", "model", "mode", "member_ids", "confidence", "parent", "taxonomy", "in_use"]


class JudgeChoiceSerializer(serializers.Serializer[JudgeChoice]):
    key = serializers.CharField(help_text="Names it wherever a request takes a judge.")

    def get_fields(self) -> dict[str, serializers.Field]:
        # Declared here, because a serializer has a `label` attribute of its own.
        return super().get_fields() | {"label": serializers.CharField()}


class CombinedJudgeRequestSerializer(StrictSerializer[None]):
    name = serializers.CharField(
        default="", allow_blank=True, max_length=MAX_JUDGE_NAME_LENGTH, help_text="Empty: its members' names."
    )


class CascadeRequestSerializer(CombinedJudgeRequestSerializer):
    first = MemberChoiceField(help_text="A cheap judge, in fast mode.")
    stronger = MemberChoiceField()
    confidence = serializers.FloatField(
        default=DEFAULT_CONFIDENCE,
        min_value=MIN_CASCADE_CONFIDENCE,
        max_value=1,
        help_text="The first judge's verdict stands if it is at least this sure.",
    )


class PanelRequestSerializer(CombinedJudgeRequestSerializer):
    judges = serializers.ListField(child=MemberChoiceField(), allow_empty=False, help_text="An odd number avoids ties.")


class PreviewRequestSerializer(StrictSerializer[None]):
    text = TextField(cases.MAX_TEXT_LENGTH, default="", allow_blank=True, help_text="An answer. It may be empty.")
    judge = JudgeChoiceField()


class RubricPreviewSerializer(serializers.ModelSerializer[RubricPreview]):
    findings = serializers.JSONField(
        source="item_verdicts", allow_null=True, help_text="One verdict per item, or null until the job is done."
    )

    class Meta:
        model = RubricPreview
        fields = ["id", "rubric", "judge", "text", "findings", "job"]
