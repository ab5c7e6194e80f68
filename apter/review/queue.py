"""The rules of the review queue, shared by the site and `apter replay`."""

from collections.abc import Mapping
from typing import TypeVar

AUDIT_FRACTION = 0.2
RERANK_INTERVAL = 5
"""The number of reviewed items after which the priorities are computed again."""
MIN_RELATIVE_PRIORITY = 0.8

_ROUNDING_TOLERANCE = 1e-9

T = TypeVar("T")


def should_sample_audit(audited_count: int, prioritized_count: int, audit_fraction: float = AUDIT_FRACTION) -> bool:
    """Return whether the audited items would be within `audit_fraction` of all assigned items after one more."""
    total_count = audited_count + prioritized_count
    return audited_count + 1 <= audit_fraction * (total_count + 1) + _ROUNDING_TOLERANCE


def select_priority_items(priorities: Mapping[T, float]) -> list[T]:
    """Return the items whose priority is at least `MIN_RELATIVE_PRIORITY` of the highest, in descending order.

    `priorities` has one response's unreviewed items. Once a reviewer has read the response, each costs little more.
    """
    if not priorities:
        return []
    ranked_items = sorted(priorities, key=lambda item: -priorities[item])
    min_priority = MIN_RELATIVE_PRIORITY * priorities[ranked_items[0]]
    return [item for item in ranked_items if priorities[item] >= min_priority]
