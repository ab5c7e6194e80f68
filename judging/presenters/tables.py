"""Rows for the judge list, a response's page and a rubric preview."""

from collections import defaultdict
from typing import NamedTuple

from apter.judge import ItemVerdict
from judging.models import Judge, RubricPreview, Verdict
from judging.selectors.aggregates import VerdictCounts, count_verdicts_by_judge
from judging.selectors.scores import ItemResult, ScoredResponse
from rubrics.models import Item
from workspace.models import Project


class JudgeRow(NamedTuple):
    judge: Judge
    counts: VerdictCounts


class ItemRow(NamedTuple):
    """An item of a response's rubric or checklist, with every judge's verdict on it, the effective one first."""

    result: ItemResult
    verdicts: list[Verdict]
    is_checklist_item: bool


class PreviewRow(NamedTuple):
    item: Item
    verdict: ItemVerdict


def build_judge_rows(project: Project) -> list[JudgeRow]:
    """Pair each judge with its counts, which are zero for a judge that is newer than the cached aggregate."""
    counts_by_judge = count_verdicts_by_judge(project)
    judges = project.judges.select_related("connection")
    return [JudgeRow(judge, counts_by_judge.get(judge.id, VerdictCounts())) for judge in judges]


def build_item_rows(scored_response: ScoredResponse, checklist: ScoredResponse | None) -> list[ItemRow]:
    """Build a row for each item of `scored_response`, followed by those of the same response's `checklist`."""
    verdicts_by_item_version = defaultdict(list)
    if not scored_response.is_hidden:
        for verdict in scored_response.response.verdicts.select_related("judge").order_by("judge"):
            verdicts_by_item_version[verdict.item_version_id].append(verdict)

    def build_row(result: ItemResult, *, is_checklist_item: bool) -> ItemRow:
        verdicts = verdicts_by_item_version[result.item.item_version_id]
        effective_first = sorted(verdicts, key=lambda verdict: verdict != result.verdict)
        return ItemRow(result, effective_first, is_checklist_item)

    rows = [build_row(result, is_checklist_item=False) for result in scored_response.item_results]
    if checklist:
        rows += [build_row(result, is_checklist_item=True) for result in checklist.item_results]
    return rows


def build_preview_rows(preview: RubricPreview) -> list[PreviewRow]:
    """Pair each item of the previewed rubric with its verdict. The list is empty until the job has finished."""
    if not preview.item_verdicts:
        return []
    verdicts = [ItemVerdict(data["met"], data["p"], data["reason"], data["quote"]) for data in preview.item_verdicts]
    return [PreviewRow(item, verdict) for item, verdict in zip(preview.rubric.items.all(), verdicts, strict=True)]
