"""Stores the verdicts of a file: those of judges, and the labels and defect reports of reviewers."""

from typing import NamedTuple

from annotation.actions.defects import open_defect
from annotation.actions.labels import store_labels
from annotation.models import Label
from apter import cases
from exchange.actions.import_counts import ImportCounts
from judging.actions.verdicts import NewVerdict, store_verdicts
from judging.models import Response, Verdict
from rubrics.models import ItemVersion
from workspace.models import Project


class ResolvedVerdict(NamedTuple):
    """A file's verdict, with the stored response and item version that it refers to."""

    verdict: cases.Verdict
    response: Response
    item_version_id: int


class _ExistingVerdict(NamedTuple):
    met: bool | None
    p: float | None


class _ExistingLabel(NamedTuple):
    review_id: int | None
    met: bool | None


def store_judge_verdicts(
    project: Project, verdicts: list[ResolvedVerdict], existing_query_ids: list[int], counts: ImportCounts
) -> None:
    """Store `verdicts`, and create the judges that they name. A verdict that a model scored on this site is kept."""
    judges = {}
    for judge_name in dict.fromkeys(resolved.verdict.judge for resolved in verdicts):
        judges[judge_name], _ = project.judges.get_or_create(name=judge_name)
    rows = Verdict.objects.filter(response__query__in=existing_query_ids).values_list(
        "response", "item_version", "judge", "met", "p"
    )
    existing_verdicts = {
        (response_id, item_version_id, judge_id): _ExistingVerdict(met, p)
        for response_id, item_version_id, judge_id, met, p in rows
    }

    new_verdicts = []
    for verdict, response, item_version_id in verdicts:
        judge = judges[verdict.judge]
        existing = existing_verdicts.get((response.id, item_version_id, judge.id))
        if existing and (verdict.met is None or existing == _ExistingVerdict(verdict.met, verdict.p)):
            continue
        if existing and judge.model and existing.met is not None:
            counts["kept"] += 1
            continue
        counts["updated" if existing else "verdict"] += 1
        extra = dict(verdict.model_extra or {})
        if verdict.tuned:
            extra["tuned"] = True
        new_verdicts.append(
            NewVerdict(
                response.id, item_version_id, judge.id, verdict.met, verdict.p, verdict.reason, verdict.quote, extra
            )
        )
    store_verdicts(new_verdicts)


def store_reviewer_verdicts(
    verdicts: list[ResolvedVerdict], existing_query_ids: list[int], counts: ImportCounts
) -> None:
    """Store `verdicts` as labels and defect reports. A label from a review on this site is never overwritten."""
    rows = Label.objects.filter(response__query__in=existing_query_ids).values_list(
        "response", "item_version", "reviewer", "stream", "review", "met"
    )
    existing_labels = {
        (response_id, item_version_id, reviewer, stream): _ExistingLabel(review_id, met)
        for response_id, item_version_id, reviewer, stream, review_id, met in rows
    }

    new_labels = []
    for verdict, response, item_version_id in verdicts:
        if verdict.reports_rubric_defect:
            _store_defect_report(verdict, response, ItemVersion.objects.get(id=item_version_id))
            if verdict.met is None:
                continue
        existing = existing_labels.get((response.id, item_version_id, verdict.reviewer, verdict.stream))
        if not existing and not verdict.stream:
            # A table has no column for the stream, so a label with none may be an exported blind label.
            existing = existing_labels.get((response.id, item_version_id, verdict.reviewer, "audit"))
        if existing and existing.met == verdict.met:
            continue
        if existing and existing.review_id:
            counts["kept"] += 1
            continue
        counts["updated" if existing else "verdict"] += 1
        new_labels.append(_build_label(verdict, response, item_version_id))
    store_labels(new_labels)


def _build_label(verdict: cases.Verdict, response: Response, item_version_id: int) -> Label:
    return Label(
        response_id=response.id,
        item_version_id=item_version_id,
        reviewer=verdict.reviewer,
        met=verdict.met,
        reason=verdict.reason,
        stream=verdict.stream,
        inclusion=verdict.inclusion,
        defect="" if verdict.reports_rubric_defect else verdict.defect,
        extra=verdict.model_extra,
    )


def _store_defect_report(verdict: cases.Verdict, response: Response, item_version: ItemVersion) -> None:
    """Open the defect or mode report that `verdict` states, unless its reviewer has reported it before."""
    item = item_version.items.select_related("rubric").latest("id")
    is_item_defect = verdict.defect == "criterion"
    if item.rubric.is_checklist:
        item_version.query.project.mode_reports.get_or_create(
            response=response,
            reviewer=verdict.reviewer,
            mode=item.criterion if is_item_defect else "",
            note=verdict.reason,
        )
        return
    defective_version = item_version if is_item_defect else None
    if not response.defects.filter(reviewer=verdict.reviewer, hold__item_version=defective_version).exists():
        open_defect(
            response, item.rubric, defective_version, verdict.reason, verdict.reviewer, blind=verdict.stream == "audit"
        )
