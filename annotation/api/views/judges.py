"""A judge's agreement with the reviewers, and candidate judges."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.actions.candidates import start_candidate
from annotation.api.filters import CandidateJudgeFilterSet
from annotation.api.serializers.judges import (
    CandidateJudgeSerializer,
    JudgeAgreement,
    JudgeAgreementSerializer,
    NewCandidateJudgeSerializer,
)
from annotation.models import CandidateJudge
from annotation.selectors.agreement import LabelSet, measure_agreement_by_criterion, measure_overall_agreement
from judging.selectors.visibility import get_hidden_response_ids
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.views import ProjectViewSet


@extend_schema(tags=["Review"])
class AgreementViewSet(ProjectViewSet):
    serializer_class = JudgeAgreementSerializer
    required_roles = {"retrieve": Role.VIEWER}

    def retrieve(self, request: Request, id: int) -> Response:
        """Compare a judge with the reviewers who did not see its verdicts."""
        judge = find_object(self.project.judges.all(), id=id)
        label_set = LabelSet(self.project, get_hidden_response_ids(self.actor, self.project))
        comparisons = label_set.compare_with_judge(judge)
        agreement = JudgeAgreement(
            overall=measure_overall_agreement(comparisons),
            criteria=measure_agreement_by_criterion(comparisons),
            reviewers_alpha=label_set.compute_alphas().get(None),
        )
        return Response(JudgeAgreementSerializer(agreement).data)


@extend_schema(tags=["Review"])
class CandidateJudgeViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = CandidateJudgeSerializer
    filterset_class = CandidateJudgeFilterSet
    required_roles = {"list": Role.VIEWER, "create": Role.EXPERT}

    def get_queryset(self) -> QuerySet[CandidateJudge]:
        return self.project.candidate_judges.all()

    @extend_schema(request=NewCandidateJudgeSerializer)
    def create(self, request: Request, id: int) -> Response:
        """Start building a calibrated version of a judge from the blind checks."""
        source_judge = find_object(self.project.judges.filter(taxonomy=None), id=id)
        body = self.validate_body(NewCandidateJudgeSerializer)
        candidate = start_candidate(source_judge, body["additional_judges"], body["use_few_shot"], actor=self.actor)
        return Response(CandidateJudgeSerializer(candidate).data)
