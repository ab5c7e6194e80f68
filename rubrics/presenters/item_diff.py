"""Pairs the items of two rubric versions for display as a diff."""

from collections.abc import Sequence
from typing import NamedTuple

from rubrics.models import Item, Rubric


class ItemPair(NamedTuple):
    """`old` is None for an added item, and `new` for a removed one."""

    old: Item | None
    new: Item | None


def match_items(old_items: Sequence[Item], new_items: Sequence[Item], *, match_keys: bool) -> list[ItemPair]:
    """Pair each of `new_items` with the old item that has the same text or, with `match_keys`, the same key.

    The unmatched `old_items` come last. A rubric generated from scratch reuses keys for unrelated items, so
    `match_keys` must be False for it.
    """
    unmatched_items = list(old_items)
    old_by_new: dict[Item, Item] = {}
    matched_fields = ("text", "key") if match_keys else ("text",)
    for field in matched_fields:
        for new_item in new_items:
            if new_item in old_by_new:
                continue
            old_item = _find_item(unmatched_items, field, getattr(new_item.item_version, field))
            if old_item:
                old_by_new[new_item] = old_item
                unmatched_items.remove(old_item)
    current_pairs = [ItemPair(old_by_new.get(new_item), new_item) for new_item in new_items]
    removed_pairs = [ItemPair(old_item, None) for old_item in unmatched_items]
    return current_pairs + removed_pairs


def _find_item(items: list[Item], field: str, value: str) -> Item | None:
    return next((item for item in items if getattr(item.item_version, field) == value), None)


def compare_rubrics(previous_rubric: Rubric | None, rubric: Rubric) -> list[ItemPair]:
    """Pair the items of `rubric` with those of `previous_rubric`. With no previous version, every item is unchanged."""
    items = list(rubric.items.all())
    previous_items = list(previous_rubric.items.all()) if previous_rubric else items
    return match_items(previous_items, items, match_keys=rubric.origin != Rubric.Origin.GENERATED)
