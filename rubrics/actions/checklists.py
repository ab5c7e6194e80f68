"""Stores checklists: the failure modes of an error taxonomy, as the items of a rubric for one query."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from apter.text import compute_digest
from rubrics.actions.versions import NewRubricVersion, add_items, compute_item_digest
from rubrics.models import Rubric
from workspace.models import Project


class _ChecklistKey(NamedTuple):
    """Identifies a checklist. `items_digest` is stored in `Rubric.note`."""

    query_id: int
    items_digest: str


@transaction.atomic
def ensure_checklists(project: Project, checklists: Sequence[NewRubricVersion]) -> list[int]:
    """Find or create each of `checklists`, and return their rubric IDs. A query has one for each list of items."""
    keys = [_build_key(checklist) for checklist in checklists]
    stored_rubrics = Rubric.objects.filter(query__in={key.query_id for key in keys}, origin=Rubric.Origin.CHECKLIST)
    rubric_ids_by_key = {
        _ChecklistKey(query_id, items_digest): rubric_id
        for query_id, items_digest, rubric_id in stored_rubrics.values_list("query", "note", "id")
    }

    missing_by_key = {
        key: checklist for key, checklist in zip(keys, checklists, strict=True) if key not in rubric_ids_by_key
    }
    new_rubrics = Rubric.objects.bulk_create(
        Rubric(
            query_id=key.query_id, note=key.items_digest, origin=Rubric.Origin.CHECKLIST, status=Rubric.Status.APPROVED
        )
        for key in missing_by_key
    )
    add_items(project, list(missing_by_key.values()), new_rubrics)
    for key, rubric in zip(missing_by_key, new_rubrics, strict=True):
        rubric_ids_by_key[key] = rubric.id
    return [rubric_ids_by_key[key] for key in keys]


def _build_key(checklist: NewRubricVersion) -> _ChecklistKey:
    item_digests = [compute_item_digest(item) for item in checklist.items]
    return _ChecklistKey(checklist.query.id, compute_digest(item_digests))
