"""The pipeline that generates one query's rubric: router, analysts, consolidator, auditor, refiner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from apter.backends.scheduler import Task, gather
from apter.cases import Item
from apter.frameworks.criterion import Criterion
from apter.generation import schemas
from apter.generation.recipe import GENERIC_RUBRIC, Recipe
from apter.generation.routing import CriteriaByLabel, index_by_label, route_query
from apter.generation.schemas import ItemDefect
from apter.generation.stages import GenerationContext, GenerationError
from apter.rubric_checks import is_omission, is_paraphrase

OMISSION_DEFECT = ItemDefect(
    verdict="surface bias", fix="By rule: an empty answer meets it. Drop it, or say what the answer states."
)

DefectsByNumber = dict[int, ItemDefect]
"""By the item's number, counted from 1 as in the prompts."""


class DraftItem(NamedTuple):
    """An item as a model wrote it. `criterion` is a label from `index_by_label`, or "" without a framework."""

    text: str
    importance: float
    criterion: str = ""


@dataclass(frozen=True)
class GenerationResult:
    """The `items` of a rubric, or no items and an error message in `problem`."""

    items: list[Item] = field(default_factory=list)
    problem: str = ""
    no_matching_criterion: bool = False
    routed_criterion_ids: list[str] = field(default_factory=list)
    findings: list[dict[str, str]] = field(default_factory=list)
    """The auditor's findings, with the keys `item`, `problem` and `fix`."""
    unrefined_items: list[Item] | None = None
    """The items before the refiner, or None if the recipe has no refiner."""


def build_rubric(context: GenerationContext, framework: Sequence[Criterion], recipe: Recipe) -> Task[GenerationResult]:
    """Generate a rubric for the query of `context` from `framework`. Raises `GenerationError` if a stage fails."""
    if recipe.method == "generic":
        return GenerationResult(list(GENERIC_RUBRIC))
    criteria: CriteriaByLabel = {}
    if recipe.method == "framework":
        routed_criteria = yield from route_query(context, framework)
        if not routed_criteria:
            return GenerationResult(
                problem="No criterion of the framework fits this query.", no_matching_criterion=True
            )
        criteria = index_by_label(routed_criteria)

    drafts = yield from _run_analysts(context, criteria, recipe.analysts)
    if recipe.analysts > 1:
        drafts = yield from _run_consolidator(context, drafts)
    defects = yield from _run_auditor(context, criteria, drafts)
    final_drafts = drafts
    if recipe.refine and defects:
        final_drafts = yield from _run_refiner(context, criteria, drafts, defects)

    findings = [
        {"item": drafts[number - 1].text, "problem": defect.verdict, "fix": defect.fix}
        for number, defect in defects.items()
    ]
    return GenerationResult(
        items=_build_items(final_drafts, criteria),
        routed_criterion_ids=[criterion.id for criterion in criteria.values()],
        findings=findings,
        unrefined_items=_build_items(drafts, criteria) if recipe.refine else None,
    )


def catch_generation_error(task: Task[GenerationResult]) -> Task[GenerationResult]:
    """Run `task`, and return a `GenerationError` as the result's `problem`, so that other queries continue."""
    try:
        return (yield from task)
    except GenerationError as error:
        return GenerationResult(problem=str(error))


def _run_analysts(context: GenerationContext, criteria: CriteriaByLabel, analyst_count: int) -> Task[list[DraftItem]]:
    """Have `analyst_count` analysts draft items. Drop duplicates, and items that only paraphrase their criterion."""
    schema = schemas.build_draft_schema(tuple(criteria))
    outputs = yield from gather(
        context.run_stage("analyst", schema, criteria=criteria, analyst_index=index) for index in range(analyst_count)
    )
    drafts = _deduplicate_drafts(DraftItem(**item.model_dump()) for output in outputs for item in output.items)
    specific_drafts = [draft for draft in drafts if not _is_criterion_paraphrase(draft, criteria)]
    if not specific_drafts:
        raise GenerationError("The analysts only repeated the criteria, and wrote nothing specific to the query.")
    return specific_drafts


def _run_consolidator(context: GenerationContext, drafts: list[DraftItem]) -> Task[list[DraftItem]]:
    """Return the `drafts` that the consolidator keeps, in their original order."""
    output = yield from context.run_stage("consolidator", schemas.build_selection_schema(len(drafts)), items=drafts)
    return [drafts[number - 1] for number in sorted(set(output.keep))]


def _run_auditor(
    context: GenerationContext, criteria: CriteriaByLabel, drafts: list[DraftItem]
) -> Task[DefectsByNumber]:
    """Return the defects of `drafts`: the auditor's, and `OMISSION_DEFECT` for an item that rewards an omission."""
    used_criteria = {draft.criterion: criteria[draft.criterion] for draft in drafts} if criteria else {}
    schema = schemas.build_audit_schema(len(drafts))
    # Only the auditor sees the criteria's examples. A weak analyst would copy them regardless of the query.
    output = yield from context.run_stage("auditor", schema, items=drafts, criteria=used_criteria, show_examples=True)
    defects = {}
    for number, draft in enumerate(drafts, start=1):
        audit_entry = getattr(output, f"item_{number}")
        is_penalty = bool(criteria) and criteria[draft.criterion].is_penalty
        if is_omission(draft.text) and not is_penalty:
            defects[number] = OMISSION_DEFECT
        elif isinstance(audit_entry, ItemDefect):
            defects[number] = audit_entry
    return defects


def _run_refiner(
    context: GenerationContext, criteria: CriteriaByLabel, drafts: list[DraftItem], defects: DefectsByNumber
) -> Task[list[DraftItem]]:
    """Return `drafts` with each one that is in `defects` replaced by the refiner's zero, one or two items."""
    schema = schemas.build_refinement_schema(tuple(defects))
    output = yield from context.run_stage("refiner", schema, criteria=criteria, items=drafts, defects=defects)
    refined_drafts = []
    for number, draft in enumerate(drafts, start=1):
        if number not in defects:
            refined_drafts.append(draft)
            continue
        for replacement in getattr(output, f"item_{number}"):
            refined_drafts.append(DraftItem(replacement.text, replacement.importance, draft.criterion))
    if not refined_drafts:
        raise GenerationError("The refiner dropped every item.")
    return _deduplicate_drafts(refined_drafts)


def _is_criterion_paraphrase(draft: DraftItem, criteria: CriteriaByLabel) -> bool:
    criterion = criteria.get(draft.criterion)
    return criterion is not None and is_paraphrase(draft.text, f"{criterion.name} {criterion.definition}")


def _deduplicate_drafts(drafts: Iterable[DraftItem]) -> list[DraftItem]:
    """Keep the first of the `drafts` that have the same text, ignoring case and a final period."""
    drafts_by_text: dict[str, DraftItem] = {}
    for draft in drafts:
        drafts_by_text.setdefault(draft.text.casefold().rstrip("."), draft)
    return list(drafts_by_text.values())


def _build_items(drafts: list[DraftItem], criteria: CriteriaByLabel) -> list[Item]:
    """Convert `drafts` to items. A weight is the criterion's signed default weight times the draft's importance."""
    items = []
    for number, draft in enumerate(drafts, start=1):
        criterion = criteria.get(draft.criterion)
        criterion_id = criterion.id if criterion else ""
        default_weight = criterion.weight if criterion else 1.0
        # Rounding removes floating-point noise, as in 0.1 * 3.
        weight = round(default_weight * draft.importance, 9)
        items.append(Item(id=f"R{number}", text=draft.text, weight=weight, criterion=criterion_id))
    return items
