"""An expert's edits to a rubric, each of which adds a version."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from apter import cases
from apter.errors import InvalidInputError
from rubrics.actions.approval import lock_query, require_no_retired_criteria, set_rubric_status
from rubrics.actions.versions import NewRubricVersion, add_rubric_versions
from rubrics.models import ItemVersion, Query, Rubric
from rubrics.selectors.holds import get_unresolved_rubric_holds
from rubrics.selectors.items import get_case_items
from workspace.actions.audit import record_audit_entry
from workspace.models import User

_APPROVAL_FIELDS = ("status", "status_note", "decided_by_id", "spot_check_id", "release_id")


@transaction.atomic
def edit_rubric(query: Query, expected_rubric_id: int | None, items: Sequence[cases.Item], *, actor: User) -> Rubric:
    """Replace the rubric `expected_rubric_id` of `query` with an approved version that has `items`.

    The new version resolves the whole-rubric holds. If `items` are unchanged, the current version is only approved.
    """
    query = lock_query(query.id, expected_rubric_id)
    if query.rubric and get_case_items(query.rubric) == list(items):
        return set_rubric_status(query, expected_rubric_id, Rubric.Status.APPROVED, actor=actor)
    require_no_retired_criteria(query.project, [item.criterion for item in items])
    rubric = _add_edited_version(query, items, {"status": Rubric.Status.APPROVED, "decided_by": actor}, actor)
    get_unresolved_rubric_holds(query.id).update(resolved_by=rubric)
    return rubric


@transaction.atomic
def replace_item(query_id: int, item_version: ItemVersion, text: str, note: str, *, actor: User) -> Rubric:
    """Add a rubric version in which `item_version` has `text` and no rule, or is removed if `text` is empty.

    `actor` has reviewed only this item, so the new version inherits the approval status of the old one.
    """
    query = Query.objects.select_for_update(no_key=True).get(id=query_id)
    old_rubric = query.rubric
    if not old_rubric or not old_rubric.items.filter(item_version=item_version).exists():
        raise InvalidInputError("This item has been changed already.")
    items = []
    for item in old_rubric.items.all():
        if item.item_version != item_version:
            items.append(item.to_case_item())
        elif text:
            items.append(item.to_case_item().model_copy(update={"text": text, "rule": None}))
    approval_fields = {field: getattr(old_rubric, field) for field in _APPROVAL_FIELDS}
    return _add_edited_version(query, items, approval_fields | {"note": note}, actor)


def _add_edited_version(query: Query, items: Sequence[cases.Item], fields: dict[str, Any], actor: User) -> Rubric:
    if not items:
        raise InvalidInputError("A rubric needs at least one item.")
    version = NewRubricVersion(query, items, fields)
    [rubric] = add_rubric_versions(query.project, [version], Rubric.Origin.EDITED, actor=actor)
    record_audit_entry(query.project, "rubric.edited", actor=actor, query=query.key, version=rubric.number)
    return rubric
