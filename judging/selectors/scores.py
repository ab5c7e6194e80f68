"""Responses with their effective verdicts and scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Count, F, OuterRef, Q, QuerySet, Subquery, Sum, When

from apter.scoring import score
from judging.models import EffectiveVerdict, Judge, Response, Verdict
from judging.selectors.verdicts import ResponseItemKey, get_effective_verdicts
from rubrics.models import Item
from rubrics.selectors.items import get_items_by_rubric
from workspace.models import Project


@dataclass(frozen=True)
class ItemResult:
    """One item of a response's rubric, with the effective judge's verdict and the reviewers' verdict on it."""

    item: Item
    verdict: Verdict | None
    reviewer_verdict: bool | None
    is_defective: bool

    @property
    def judge_met(self) -> bool | None:
        return self.verdict.met if self.verdict else None

    @property
    def met(self) -> bool | None:
        """The reviewers' verdict if there is one, else the judge's."""
        return self.judge_met if self.reviewer_verdict is None else self.reviewer_verdict

    @property
    def is_reviewed(self) -> bool:
        return self.reviewer_verdict is not None

    @property
    def has_verdict(self) -> bool:
        """Whether a judge or a reviewer has given a verdict, even an unscored one."""
        return self.verdict is not None or self.is_reviewed


@dataclass(frozen=True)
class ScoredResponse:
    """A response with one result per item of a rubric or checklist. If `is_hidden`, the results have no verdicts."""

    response: Response
    item_results: list[ItemResult]
    is_hidden: bool = False

    @property
    def is_judged(self) -> bool:
        return any(result.has_verdict for result in self.item_results)

    @property
    def has_open_defect(self) -> bool:
        return any(result.is_defective for result in self.item_results)

    @property
    def score(self) -> float | None:
        """The weighted score, or None if an item is defective or unscored."""
        if self.has_open_defect:
            return None
        return score((result.item.weight, result.met) for result in self.item_results)

    @property
    def has_error(self) -> bool | None:
        """Whether the trace has an error, for a checklist, whose first item is "any error" and the rest modes.

        A review of a mode takes precedence over the judge's verdict on the first item, but not over a review of it.
        """
        trace_result, *mode_results = self.item_results
        has_reviewed_mode = any(result.is_reviewed for result in mode_results)
        if trace_result.is_reviewed or trace_result.met is None or not has_reviewed_mode:
            return trace_result.met
        return any(result.met for result in mode_results)

    @property
    def judge_names(self) -> list[str]:
        return sorted({result.verdict.judge.name for result in self.item_results if result.verdict})


def get_scored_responses(
    responses: Sequence[Response], rubric_ids: Sequence[int | None] = (), hidden_response_ids: Sequence[int] = ()
) -> list[ScoredResponse]:
    """Return each of `responses` with its item results, using a constant number of database queries.

    `rubric_ids` has one rubric version per response, and defaults to each query's current rubric.
    """
    if not responses:
        return []
    rubric_ids = rubric_ids or [response.query.rubric_id for response in responses]
    items_by_rubric = get_items_by_rubric(rubric_ids)
    effective_verdicts = _load_effective_verdicts(responses, hidden_response_ids)
    no_verdict = EffectiveVerdict()

    scored_responses = []
    for response, rubric_id in zip(responses, rubric_ids, strict=True):
        item_results = []
        for item in items_by_rubric[rubric_id]:
            effective = effective_verdicts.get((response.id, item.item_version_id), no_verdict)
            item_results.append(ItemResult(item, effective.verdict, effective.reviewer_verdict, item.is_defective))
        scored_responses.append(ScoredResponse(response, item_results, is_hidden=response.id in hidden_response_ids))
    return scored_responses


def get_scored_checklists(
    responses: Sequence[Response], hidden_response_ids: Sequence[int]
) -> dict[int, ScoredResponse]:
    """Return, by response ID, the checklist results of those `responses` that are classified and not hidden."""
    classified_responses = [
        response for response in responses if response.checklist_id and response.id not in hidden_response_ids
    ]
    checklist_ids = [response.checklist_id for response in classified_responses]
    return {scored.response.id: scored for scored in get_scored_responses(classified_responses, checklist_ids)}


def get_score_rows(project: Project) -> QuerySet[Any]:
    """Return a row with `response` (an ID) and `score` for each response that has a score on its current rubric.

    This is `ScoredResponse.score` in SQL, for filtering in the database. A property test in
    tests/judging/selectors/test_scores.py checks that the two agree.
    """
    weight_sums = (
        get_effective_verdicts(project)
        .filter(met__isnull=False)
        .values("response", "response__query__rubric")
        .annotate(
            scored_item_count=Count("id"),
            met_weight=Sum("weight", filter=Q(met=True), default=0.0),
            positive_weight=Sum("weight", filter=Q(weight__gt=0), default=0.0),
            total_weight=Sum("weight"),
        )
    )
    rubric_items = Item.objects.filter(rubric=OuterRef("response__query__rubric")).order_by().values("rubric")
    item_count = Subquery(rubric_items.annotate(item_count=Count("id")).values("item_count"))
    score_expression = Case(
        When(positive_weight__gt=0, then=F("met_weight") / F("positive_weight")),
        # A rubric with only penalties starts from 1.
        default=1 - F("met_weight") / F("total_weight"),
    )
    return weight_sums.filter(scored_item_count=item_count).annotate(score=score_expression)


def _load_effective_verdicts(
    responses: Sequence[Response], hidden_response_ids: Sequence[int]
) -> dict[ResponseItemKey, EffectiveVerdict]:
    """Load the visible effective verdicts on `responses`, each with its verdict and that verdict's judge."""
    rows = EffectiveVerdict.objects.filter(response__in=responses).exclude(response__in=hidden_response_ids)
    effective_verdicts = {(row.response_id, row.item_version_id): row for row in rows.select_related("verdict")}
    verdicts = [row.verdict for row in effective_verdicts.values() if row.verdict]
    judges_by_id = Judge.objects.in_bulk({verdict.judge_id for verdict in verdicts})
    for verdict in verdicts:
        verdict.judge = judges_by_id[verdict.judge_id]
    return effective_verdicts
