"""The rubric and item defects that a review reports. The caller provides the transaction."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q

from annotation.actions.defects import (
    dismiss_defect,
    open_defect,
    request_item_suggestion,
    request_rubric_regeneration,
    resolve_item_defect,
)
from annotation.models import Defect, DefectLevel, Review
from annotation.selectors.defects import get_defects, get_pending_defects
from criteria.actions.proposals import propose_rewording
from judging.taxonomy.actions.modes import report_modes
from rubrics.models import Item, ItemVersion
from workspace.models import Project, Role
from workspace.selectors.permissions import get_user_role

PROPOSAL_QUERY_THRESHOLD = 3
"""A proposal to reword a criterion is created once this many queries have a defective item under it."""
MAX_CASE_TEXT_LENGTH = 200


@dataclass(frozen=True)
class ItemDefectReport:
    """A reviewer's report on one item. `note` says what is wrong with it."""

    note: str
    suggested_text: str = ""
    suggests_removal: bool = False
    proposes_criterion_change: bool = False


class ReportResult(NamedTuple):
    level: DefectLevel | None
    """None if the reported rubric or item had been replaced already, so that no defect was opened."""
    note: str


def report_defects(
    review: Review, rubric_note: str | None, item_reports: Mapping[int, ItemDefectReport]
) -> list[ReportResult]:
    """Replace the defect reports of `review`, and start what follows from each.

    A `rubric_note` reports the whole rubric. Otherwise `item_reports` has the reports by item version ID.
    """
    withdraw_defects(review, retained_item_version_ids=[None] if rubric_note else item_reports)
    if review.task.rubric.is_checklist:
        return _report_checklist_defects(review, rubric_note, item_reports)
    if rubric_note:
        return [_report_rubric_defect(review, rubric_note)]
    items = review.task.rubric.items.filter(item_version__in=item_reports)
    return [_report_item_defect(review, item, item_reports[item.item_version_id]) for item in items]


def withdraw_defects(review: Review, retained_item_version_ids: Collection[int | None] = ()) -> None:
    """Delete the pending defects of `review`, except on `retained_item_version_ids` (None is the whole rubric)."""
    if review.task.rubric.is_checklist:
        report_modes(review.task.response, {}, actor=review.reviewer)
    for defect in get_pending_defects(review):
        if defect.hold.item_version_id not in retained_item_version_ids:
            dismiss_defect(defect, actor=review.reviewer)
            defect.delete()


def _report_checklist_defects(
    review: Review, taxonomy_note: str | None, item_reports: Mapping[int, ItemDefectReport]
) -> list[ReportResult]:
    """Report defects in a checklist to its taxonomy. The empty mode ID stands for the whole taxonomy."""
    notes_by_mode = {"": taxonomy_note} if taxonomy_note else {}
    for item in review.task.rubric.items.filter(item_version__in=item_reports):
        notes_by_mode[item.criterion] = _format_mode_note(item_reports[item.item_version_id])
    report_modes(review.task.response, notes_by_mode, actor=review.reviewer)
    return [
        ReportResult(DefectLevel.CRITERION if mode_id else DefectLevel.RUBRIC, note)
        for mode_id, note in notes_by_mode.items()
    ]


def _format_mode_note(report: ItemDefectReport) -> str:
    """Merge the suggestion of `report` into its note, since a mode report stores only a note."""
    if report.suggests_removal:
        return f"{report.note} Disable it."
    if report.suggested_text:
        return f"{report.note} Better: {report.suggested_text}"
    return report.note


def _report_rubric_defect(review: Review, note: str) -> ReportResult:
    defect = _open_review_defect(review, None, note)
    if defect is None:
        return ReportResult(None, note)
    request_rubric_regeneration(defect, actor=review.reviewer)
    return ReportResult(DefectLevel.RUBRIC, note)


def _report_item_defect(review: Review, item: Item, report: ItemDefectReport) -> ReportResult:
    """Open a defect in `item`. An expert's suggestion is applied at once; without a suggestion, a model is asked."""
    defect = _open_review_defect(review, item.item_version, report.note)
    if defect is None:
        return ReportResult(None, report.note)
    project = review.task.response.query.project
    reviewer = review.reviewer
    defect.suggestion = report.suggested_text
    defect.suggested_by_model = False
    defect.suggests_removal = report.suggests_removal
    if report.proposes_criterion_change:
        cases = [_build_proposal_case(defect)]
        defect.proposal = propose_rewording(project, item.criterion, report.note, cases, actor=reviewer)
    defect.save()
    _propose_rewording_if_repeated(project, item.criterion)
    if not report.suggested_text and not report.suggests_removal:
        request_item_suggestion(defect, actor=reviewer)
    elif get_user_role(reviewer, project) >= Role.EXPERT:
        new_text = "" if report.suggests_removal else report.suggested_text
        resolve_item_defect(defect, new_text, actor=reviewer)
    return ReportResult(DefectLevel.CRITERION, report.note)


def _open_review_defect(review: Review, item_version: ItemVersion | None, note: str) -> Defect | None:
    """Call `open_defect` for the task of `review`, and link the defect to `review`."""
    task = review.task
    is_blind = review.stage == "blind"
    defect = open_defect(task.response, task.rubric, item_version, note, review.reviewer.username, blind=is_blind)
    if defect:
        defect.review = review
        defect.save()
    return defect


def _propose_rewording_if_repeated(project: Project, criterion: str) -> None:
    """Propose rewording `criterion` if `PROPOSAL_QUERY_THRESHOLD` queries have defects under it.

    Defects that an earlier automatic proposal (one with no author) covers are not counted again.
    """
    if not criterion:
        return
    has_no_automatic_proposal = Q(proposal=None) | Q(proposal__author__isnull=False)
    criterion_defects = get_defects(project).filter(criterion=criterion, hold__dismissed=False)
    defects = list(criterion_defects.filter(has_no_automatic_proposal).order_by("id"))
    query_count = len({defect.hold.query_id for defect in defects})
    if query_count < PROPOSAL_QUERY_THRESHOLD:
        return
    note_list = "\n".join(f"- {defect.hold.note}" for defect in defects)
    note = f"Reviewers found its items defective in {query_count} queries:\n{note_list}"
    cases = [_build_proposal_case(defect) for defect in defects]
    proposal = propose_rewording(project, criterion, note, cases, actor=None)
    Defect.objects.filter(id__in=[defect.id for defect in defects]).update(proposal=proposal)


def _build_proposal_case(defect: Defect) -> dict[str, str]:
    hold = defect.hold
    return {
        "query": hold.query.key,
        "text": hold.query.text[:MAX_CASE_TEXT_LENGTH],
        "item": hold.item_version.text if hold.item_version else "",
    }
