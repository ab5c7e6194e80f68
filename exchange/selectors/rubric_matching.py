"""Matches the rubrics of a file with the current rubrics of the same queries in a project."""

from collections import Counter, defaultdict
from typing import Any

from apter.cases import Case, Item
from apter.formats.columns import Columns
from apter.text import normalize_text
from rubrics import models
from workspace.models import Project


def match_rubrics(project: Project, batch: list[Case], columns: Columns | None) -> Counter[str]:
    """Count, by their status in `project`, the current rubrics that differ from those in `batch`.

    If `batch` comes from a table with `columns`, its rubrics are first completed in place from the current ones.
    """
    cases_with_rubric = [case.id for case in batch if case.rubric]
    queries = project.queries.filter(key__in=cases_with_rubric).exclude(rubric=None)
    rubric_ids = {}
    statuses = {}
    for query_key, rubric_id, status in queries.values_list("key", "rubric", "rubric__status"):
        rubric_ids[query_key] = rubric_id
        statuses[query_key] = status
    items_by_rubric_id = defaultdict[int, list[Item]](list)
    for item in models.Item.objects.filter(rubric__in=rubric_ids.values()):
        items_by_rubric_id[item.rubric_id].append(item.to_case_item())

    differing_counts = Counter[str]()
    for case in batch:
        if case.id not in rubric_ids:
            continue
        current_items = items_by_rubric_id[rubric_ids[case.id]]
        if columns:
            _complete_rubric(case, current_items, columns)
        if case.rubric != current_items:
            differing_counts[statuses[case.id]] += 1
    return differing_counts


def _complete_rubric(case: Case, current_items: list[Item], columns: Columns) -> None:
    """Give the items of `case` the IDs and fields of the matching `current_items` that its table has no column for.

    A table of verdicts with no weights may list only some of the items, so it removes none.
    """
    verdicts = [verdict for response in case.responses for verdict in response.verdicts]
    has_weights = any("weight" in item.model_fields_set for item in case.rubric)
    has_only_verdicts = bool(verdicts) and not has_weights
    current_by_id = {item.id: item for item in current_items}
    current_by_text = {normalize_text(item.text): item for item in current_items}

    completed_items = dict(current_by_id) if has_only_verdicts else {}
    new_ids = {}
    for file_item in case.rubric:
        if columns.item_id:
            current_item = current_by_id.get(file_item.id)
        else:
            current_item = current_by_text.get(normalize_text(file_item.text))
        item = file_item
        if current_item:
            changes = _get_item_changes(file_item, current_item, columns)
            if not has_only_verdicts:
                changes.update(file_item.model_extra or {})
            item = current_item.model_copy(update=changes)
        completed_items[item.id] = item
        new_ids[file_item.id] = item.id

    case.rubric = list(completed_items.values())
    for verdict in verdicts:
        verdict.item = new_ids.get(verdict.item, verdict.item)


def _get_item_changes(file_item: Item, current_item: Item, columns: Columns) -> dict[str, Any]:
    """Return the fields that the table states for `file_item`, with its text if that differs from `current_item`'s."""
    headings = {"weight": columns.weight or columns.weights, "criterion": columns.criterion, "rule": columns.rule}
    changes = {
        name: getattr(file_item, name)
        for name, heading in headings.items()
        if heading or name in file_item.model_fields_set
    }
    if normalize_text(file_item.text) != normalize_text(current_item.text):
        changes["text"] = file_item.text
    return changes
