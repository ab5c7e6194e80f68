"""Filtering responses by text, verdict, criterion and score."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from criteria.selectors.framework import UNASSIGNED
from judging.models import EffectiveVerdict, Response, Verdict
from judging.selectors.responses import get_non_rollout_responses, get_responses
from judging.selectors.scores import get_score_rows
from judging.selectors.verdicts import IS_FAILURE, annotate_item_fields
from rubrics.models import Item
from rubrics.selectors.holds import build_defective_condition
from workspace.models import Project

MIN_SCORE_PERCENT = -(10**6)
SCORE_TOLERANCE = 0.005
"""Pages round scores to whole percent, so a score bound also matches the scores that round to it."""


def _build_verdict_exists_condition(met: bool | None) -> Q:
    """Build the condition that some judge has the verdict `met` on the outer effective verdict's response and item."""
    verdicts = Verdict.objects.filter(met=met, response=OuterRef("response"), item_version=OuterRef("item_version"))
    return Q(Exists(verdicts))


VERDICT_FILTERS = {
    "failed": IS_FAILURE,
    "met": Q(met=True),
    "unmet": Q(met=False),
    "confirmed": IS_FAILURE & Q(reviewer_verdict__isnull=False),
    "overridden": Q(reviewer_verdict=True, verdict__met=False) | Q(reviewer_verdict=False, verdict__met=True),
    "split": _build_verdict_exists_condition(True) & _build_verdict_exists_condition(False),
    "unscored": _build_verdict_exists_condition(None),
}
"""Conditions on an effective verdict, by the value of the `show` parameter in URLs and the API."""


@dataclass(frozen=True)
class ResponseFilters:
    """The filters of the response list. Each default matches everything, apart from `include_rollouts`."""

    text: str = ""
    verdict_filter: str = ""
    criterion_id: str = ""
    model: str = ""
    min_score_percent: int | None = None
    max_score_percent: int | None = None
    query_id: int | None = None
    include_rollouts: bool = False


def filter_responses(
    project: Project, filters: ResponseFilters, hidden_response_ids: Sequence[int]
) -> QuerySet[Response]:
    """Return the responses that match `filters`. Hidden responses never match a filter on verdicts or scores."""
    responses = get_responses(project) if filters.include_rollouts else get_non_rollout_responses(project)
    if filters.model:
        responses = responses.filter(model=filters.model)
    if filters.query_id:
        responses = responses.filter(query=filters.query_id)
    if filters.text:
        responses = responses.filter(Q(text__icontains=filters.text) | Q(query__text__icontains=filters.text))
    if filters.verdict_filter or filters.criterion_id:
        responses = _prefilter_by_verdict(project, responses, filters.verdict_filter)
        matching_verdicts = _get_matching_verdicts(filters)
        responses = responses.exclude(id__in=hidden_response_ids).filter(Exists(matching_verdicts))
    if filters.min_score_percent is not None or filters.max_score_percent is not None:
        score_rows = get_score_rows(project).exclude(response__in=hidden_response_ids)
        if filters.min_score_percent is not None:
            score_rows = score_rows.filter(score__gte=filters.min_score_percent / 100 - SCORE_TOLERANCE)
        if filters.max_score_percent is not None:
            score_rows = score_rows.filter(score__lte=filters.max_score_percent / 100 + SCORE_TOLERANCE)
        responses = responses.filter(id__in=score_rows.values("response"))
    return responses


def _prefilter_by_verdict(project: Project, responses: QuerySet[Response], verdict_filter: str) -> QuerySet[Response]:
    """Narrow `responses` by an index for the filters that rarely match, so that they do not scan every response."""
    if verdict_filter == "unscored":
        return responses.filter(id__in=Verdict.objects.filter(met=None).values("response"))
    if verdict_filter == "split":
        # A disagreement takes two judges, so it includes a verdict from a judge other than the first.
        judge_ids = list(project.judges.order_by("id").values_list("id", flat=True))
        return responses.filter(id__in=Verdict.objects.filter(judge__in=judge_ids[1:]).values("response"))
    return responses


def _get_matching_verdicts(filters: ResponseFilters) -> QuerySet[EffectiveVerdict]:
    """Return the outer response's effective verdicts that match the verdict and criterion of `filters`.

    Only non-defective items of the response's current rubric or of its checklist are considered.
    """
    condition = VERDICT_FILTERS[filters.verdict_filter] if filters.verdict_filter else Q()
    if filters.criterion_id:
        condition &= Q(criterion="" if filters.criterion_id == UNASSIGNED else filters.criterion_id)
    in_rubric = Q(item_version__items__rubric=OuterRef("query__rubric"))
    in_checklist = Q(item_version__items__rubric=OuterRef("checklist"))
    effective_verdicts = EffectiveVerdict.objects.filter(in_rubric | in_checklist, response=OuterRef("id"))
    is_defective = Q(Exists(Item.objects.filter(build_defective_condition(), id=OuterRef("item"))))
    return annotate_item_fields(effective_verdicts).filter(condition, ~is_defective)
