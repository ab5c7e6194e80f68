"""The bodies of evaluations and their results."""

from typing import Any

from rest_framework import serializers

from judging.actions.sampling import MAX_OUTPUT_TOKENS, MAX_RESPONSES_PER_QUERY, MAX_TEMPERATURE
from judging.api.fields import JudgeChoiceField
from training.actions.evaluations import DEFAULT_OUTPUT_TOKENS, MIN_OUTPUT_TOKENS, SPLIT_CHOICES
from training.api.fields import SubjectField
from training.models import Evaluation
from training.selectors.evaluation_metrics import EvaluationMetric
from workspace.api.serializers import JobSerializer
from workspace.rest.serializers import ConnectionField, IdField, IntervalSerializer, StrictSerializer


class EvaluationRequestSerializer(StrictSerializer[None]):
    subject = SubjectField(help_text="A model's ID, or `snapshot-ID`.")
    base = ConnectionField("policy", is_optional=True, help_text="The model to compare with.")
    judge = JudgeChoiceField()
    split = serializers.ChoiceField(SPLIT_CHOICES, default="", allow_blank=True)
    max_tokens = serializers.IntegerField(
        default=DEFAULT_OUTPUT_TOKENS, min_value=MIN_OUTPUT_TOKENS, max_value=MAX_OUTPUT_TOKENS
    )
    per_query = serializers.IntegerField(default=1, min_value=1, max_value=MAX_RESPONSES_PER_QUERY)
    temperature = serializers.FloatField(
        default=0.0, min_value=0, max_value=MAX_TEMPERATURE, help_text="Above 0 for several answers."
    )


class EvaluationSerializer(serializers.Serializer[Evaluation]):
    id = IdField()
    name = serializers.CharField()
    base_name = serializers.CharField()
    snapshot = IdField(source="snapshot_id", allow_null=True)
    judge = IdField(source="judge_id")
    sampling = serializers.JSONField()
    job = IdField(source="job_id", allow_null=True)


class EvaluationMetricSerializer(serializers.Serializer[EvaluationMetric]):
    """With a base model, `value`, `base` and `gain` all cover the queries that were scored for both models."""

    name = serializers.CharField()
    set = serializers.CharField(source="set_name")
    queries = serializers.IntegerField(source="query_count")
    value = IntervalSerializer()
    base = IntervalSerializer(allow_null=True)
    gain = IntervalSerializer(allow_null=True)
    criterion = serializers.CharField()


class EvaluationResultsSerializer(serializers.Serializer[dict[str, Any]]):
    job = JobSerializer()
    average = EvaluationMetricSerializer(allow_null=True)
    sets = EvaluationMetricSerializer(many=True)
    criteria = EvaluationMetricSerializer(many=True)
