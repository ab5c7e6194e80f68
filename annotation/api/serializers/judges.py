"""Bodies for a judge's agreement with the reviewers, and for candidate judges."""

from typing import NamedTuple

from django.db.models import QuerySet
from rest_framework import serializers

from annotation.models import CandidateJudge
from apter.stats.agreement import Agreement
from judging.models import Judge
from workspace.rest.serializers import IdField, IntervalSerializer, RateSerializer, StrictSerializer


class JudgeAgreement(NamedTuple):
    overall: Agreement
    criteria: dict[str, Agreement]
    reviewers_alpha: float | None


class AgreementSerializer(serializers.Serializer[Agreement]):
    n = serializers.IntegerField()
    agreement = RateSerializer()
    balanced_accuracy = IntervalSerializer()
    kappa = serializers.FloatField(allow_null=True)
    macro_f1 = serializers.FloatField(allow_null=True)
    trusted = serializers.BooleanField(allow_null=True)


class JudgeAgreementSerializer(serializers.Serializer[JudgeAgreement]):
    """The overall agreement, with the same metrics for each criterion."""

    n = serializers.IntegerField(source="overall.n")
    agreement = RateSerializer(source="overall.agreement")
    balanced_accuracy = IntervalSerializer(source="overall.balanced_accuracy")
    kappa = serializers.FloatField(source="overall.kappa", allow_null=True)
    macro_f1 = serializers.FloatField(source="overall.macro_f1", allow_null=True)
    trusted = serializers.BooleanField(source="overall.trusted", allow_null=True)
    criteria = serializers.DictField(child=AgreementSerializer())
    reviewers_alpha = serializers.FloatField(allow_null=True)


class ProjectJudgeField(serializers.PrimaryKeyRelatedField[Judge]):
    def get_queryset(self) -> QuerySet[Judge]:
        return self.context["project"].judges.all()


class NewCandidateJudgeSerializer(StrictSerializer[None]):
    others = serializers.ListField(
        source="additional_judges",
        child=ProjectJudgeField(pk_field=IdField()),
        default=list,
        help_text="The IDs of other judges to combine it with, as a calibrated panel.",
    )
    guide = serializers.BooleanField(
        source="use_few_shot",
        default=False,
        help_text="Give the model reviewers' corrections as few-shot examples. That costs model calls.",
    )


class CandidateJudgeSerializer(serializers.Serializer[CandidateJudge]):
    id = serializers.IntegerField()
    base = serializers.IntegerField(source="source_judge_id", help_text="The judge that it was built from.")
    present = serializers.IntegerField(source="baseline_judge_id", help_text="The judge that it would replace.")
    judge = serializers.IntegerField(source="judge_id", allow_null=True)
    figures = serializers.JSONField(source="metrics", allow_null=True)
    job = serializers.IntegerField(source="job_id", allow_null=True)
