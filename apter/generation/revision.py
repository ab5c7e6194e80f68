"""Revision of individual items in an existing rubric: rewriting their text, and linking them to criteria."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from apter.backends.scheduler import Task, gather
from apter.cases import Item
from apter.frameworks.criterion import Criterion
from apter.generation import schemas
from apter.generation.pipeline import DraftItem, GenerationResult
from apter.generation.routing import build_menu, index_by_label, narrow_criteria
from apter.generation.stages import GenerationContext

NO_MATCH_LABEL = "None of these"
"""An extra option in the linker's schema. The prompt does not mention it."""


class CriterionChange(NamedTuple):
    """The `previous` version of a criterion, for which items were generated, and the criteria that replace it."""

    previous: Criterion
    successors: Sequence[Criterion]


def rewrite_item_text(context: GenerationContext, item: Item, criterion: Criterion | None) -> Task[str]:
    """Generate a new text for `item` from the current `criterion` and the reviewer's note in `context`."""
    output = yield from context.run_stage(
        "refiner",
        schemas.Rewording,
        "rewriter",
        criteria=index_by_label([criterion] if criterion else []),
        items=[DraftItem(item.text, importance=0)],
        is_penalty=item.weight < 0,
    )
    return output.text


def link_items(
    context: GenerationContext, items: Sequence[Item], framework: Sequence[Criterion]
) -> Task[GenerationResult]:
    """Assign a criterion of `framework` to each of `items` that has none in it, if one matches.

    An item with a positive weight is never linked to a penalty criterion.
    """
    criterion_ids = {criterion.id for criterion in framework}
    candidates = yield from narrow_criteria(context, framework)

    def link_item(item: Item) -> Task[Item]:
        if item.criterion in criterion_ids:
            return item
        eligible_criteria = [criterion for criterion in candidates if item.weight < 0 or not criterion.is_penalty]
        criterion = yield from _match_criterion(context, item, eligible_criteria, allow_no_match=True)
        return item.model_copy(update={"criterion": criterion.id}) if criterion else item

    linked_items = yield from gather(map(link_item, items))
    return GenerationResult(linked_items)


def refresh_items(
    context: GenerationContext, items: Sequence[Item], changes: Mapping[str, CriterionChange]
) -> Task[GenerationResult]:
    """Rewrite each of `items` whose criterion ID is in `changes` for a successor, or drop it if there is none."""
    results = yield from gather(_refresh_item(context, item, changes.get(item.criterion)) for item in items)
    remaining_items = [item for item in results if item]
    if not remaining_items:
        return GenerationResult(problem="All its criteria are retired. Write it again.")
    return GenerationResult(remaining_items)


def _refresh_item(context: GenerationContext, item: Item, change: CriterionChange | None) -> Task[Item | None]:
    """Return `item` updated for `change`, or None if its criterion has no successor. A rule item keeps its text."""
    if change is None:
        return item
    criterion = yield from _match_criterion(context, item, change.successors, allow_no_match=False)
    if criterion is None:
        return None
    item = item.model_copy(update={"criterion": criterion.id})
    if item.rule:
        return item
    # An item keeps its sign, which can differ from its criterion's, unless the criterion's sign has changed.
    if criterion.is_penalty != change.previous.is_penalty:
        item.weight = math.copysign(item.weight, criterion.weight)
    item.text = yield from rewrite_item_text(context, item, criterion)
    return item


def _match_criterion(
    context: GenerationContext, item: Item, candidates: Sequence[Criterion], allow_no_match: bool
) -> Task[Criterion | None]:
    """Return the one of `candidates` that `item` checks. With `allow_no_match`, the model may reject all of them."""
    if not candidates:
        return None
    if len(candidates) == 1 and not allow_no_match:
        return candidates[0]
    criteria_by_label = index_by_label(candidates)
    labels = tuple(criteria_by_label)
    if allow_no_match:
        labels += (NO_MATCH_LABEL,)
    output = yield from context.run_stage(
        "router",
        schemas.build_link_schema(labels),
        "linker",
        menu=build_menu(criteria_by_label),
        item=item.text,
    )
    return criteria_by_label.get(output.criterion)
