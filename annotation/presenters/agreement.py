"""The data of the agreement pages."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

from annotation.models import CandidateJudge
from annotation.selectors.agreement import (
    LabelSet,
    ReviewerAgreement,
    VerdictComparison,
    measure_agreement_by_criterion,
    measure_overall_agreement,
)
from apter.stats.agreement import Agreement, compute_reliability_curve
from apter.stats.intervals import Rate
from judging.models import Judge, Response
from judging.selectors.responses import get_responses
from rubrics.models import ItemVersion
from workspace.models import Project


class CriterionAgreement(NamedTuple):
    criterion: str
    agreement: Agreement
    reviewer_alpha: float | None


class JudgeSection(TypedDict):
    judge: Judge
    independent: Agreement
    """With the blind labels."""
    non_blind: Agreement
    all_criteria: Agreement | None
    """With the blind labels of all criteria, if the page shows only one."""
    criteria: list[CriterionAgreement]
    reliability_curve: Sequence[tuple[float, Rate]]
    has_imported_labels: bool
    candidate: CandidateJudge | None
    """The request that built the judge, if any."""


class AgreementReport(NamedTuple):
    judges: list[JudgeSection]
    reviewer_pairs: list[ReviewerAgreement]
    reviewer_alpha: float | None
    tie_count: int


class ComparisonRow(NamedTuple):
    comparison: VerdictComparison
    response: Response
    item_version: ItemVersion


def build_agreement_report(
    project: Project, hidden_response_ids: Sequence[int], criterion: str | None
) -> AgreementReport:
    """Compare every judge of `project` with the reviewers, on the items of `criterion` (None for all)."""
    blind_labels = LabelSet(project, hidden_response_ids, criterion=criterion)
    non_blind_labels = LabelSet(project, hidden_response_ids, independent=False, criterion=criterion)
    all_criteria_labels = None if criterion is None else LabelSet(project, hidden_response_ids)
    alphas = blind_labels.compute_alphas()
    candidates_by_judge_id = {candidate.judge_id: candidate for candidate in project.candidate_judges.all()}
    sections = []
    for judge in project.judges.order_by("-is_active", "-id"):
        comparisons = blind_labels.compare_with_judge(judge)
        section = JudgeSection(
            judge=judge,
            independent=measure_overall_agreement(comparisons),
            non_blind=_measure_judge(non_blind_labels, judge),
            all_criteria=_measure_judge(all_criteria_labels, judge) if all_criteria_labels else None,
            criteria=_build_criterion_rows(comparisons, alphas) if criterion is None else [],
            reliability_curve=_build_reliability_curve(judge, comparisons),
            has_imported_labels=bool(comparisons) and blind_labels.has_imported_labels,
            candidate=candidates_by_judge_id.get(judge.id),
        )
        sections.append(section)
    return AgreementReport(sections, blind_labels.compare_reviewers(), alphas.get(None), blind_labels.tie_count)


def build_comparison_rows(project: Project, comparisons: Iterable[VerdictComparison]) -> list[ComparisonRow]:
    """Load the response and the item version of each of `comparisons`."""
    comparisons_by_key = {comparison.key: comparison for comparison in comparisons}
    responses = get_responses(project).in_bulk([response_id for response_id, _ in comparisons_by_key])
    item_versions = ItemVersion.objects.in_bulk([item_version_id for _, item_version_id in comparisons_by_key])
    return [
        ComparisonRow(comparison, responses[response_id], item_versions[item_version_id])
        for (response_id, item_version_id), comparison in comparisons_by_key.items()
    ]


def _measure_judge(label_set: LabelSet, judge: Judge) -> Agreement:
    return measure_overall_agreement(label_set.compare_with_judge(judge))


def _build_criterion_rows(
    comparisons: list[VerdictComparison], alphas: dict[str | None, float | None]
) -> list[CriterionAgreement]:
    """Return a row for each criterion in `comparisons`, or none if no item is linked to a criterion."""
    if not any(comparison.labeled_item.criterion for comparison in comparisons):
        return []
    return [
        CriterionAgreement(criterion, agreement, alphas.get(criterion))
        for criterion, agreement in measure_agreement_by_criterion(comparisons).items()
    ]


def _build_reliability_curve(judge: Judge, comparisons: list[VerdictComparison]) -> Sequence[tuple[float, Rate]]:
    """Bin `comparisons` by the probability that `judge` gave. A panel gets no curve, since it decides by vote."""
    if judge.mode == "panel":
        return []
    return compute_reliability_curve(
        (comparison.probability, comparison.pair) for comparison in comparisons if comparison.probability is not None
    )
