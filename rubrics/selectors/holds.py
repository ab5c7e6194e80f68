"""Reads of holds: which items are defective, and what reviewers noted about resolved defects."""

from collections import defaultdict

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from rubrics.models import Hold, Rubric
from workspace.models import Project

MAX_FEEDBACK_PER_CRITERION = 3
MAX_FEEDBACK_LENGTH = 400


def get_unresolved_rubric_holds(query_id: int) -> QuerySet[Hold]:
    """Return the open whole-rubric holds that no version has resolved. Changing a single item does not resolve one."""
    return Hold.objects.filter(query=query_id, item_version=None, released=False, resolved_by=None).order_by("id")


def build_defective_condition() -> Exists:
    """Build a condition for an Item queryset: the item is covered by a hold that was not dismissed.

    A whole-rubric hold covers the versions from the held one up to, but excluding, the one that resolved it.
    An item hold covers its item version in every rubric while open, and up to the held rubric once released.
    Rubric IDs increase with the version, so the conditions compare IDs.
    """
    rubric_id = OuterRef("rubric")
    is_before_resolution = Q(resolved_by=None) | Q(resolved_by__gt=rubric_id)
    covers_rubric = Q(
        is_before_resolution, item_version=None, query=OuterRef("item_version__query"), rubric__lte=rubric_id
    )
    covers_item = Q(Q(released=False) | Q(rubric__gte=rubric_id), item_version=OuterRef("item_version"))
    return Exists(Hold.objects.filter(covers_rubric | covers_item, dismissed=False))


def get_reviewer_feedback(project: Project) -> dict[str, list[str]]:
    """Return, by criterion ID, the latest distinct notes on train-split defects whose fix an expert has approved."""
    # The note of a whole-rubric hold applies to the criteria of all its items.
    is_held_item = Q(item_version=None) | Q(rubric__items__item_version=F("item_version"))
    resolved_holds = Hold.objects.filter(
        is_held_item,
        query__project=project,
        query__split="train",
        query__rubric__status=Rubric.Status.APPROVED,
        released=True,
        dismissed=False,
    )
    notes_by_criterion: dict[str, list[str]] = defaultdict(list)
    for criterion_id, note in resolved_holds.order_by("-id").values_list("rubric__items__criterion", "note"):
        if not criterion_id:
            continue
        notes = notes_by_criterion[criterion_id]
        truncated_note = note[:MAX_FEEDBACK_LENGTH]
        if len(notes) < MAX_FEEDBACK_PER_CRITERION and truncated_note not in notes:
            notes.append(truncated_note)
    return dict(notes_by_criterion)
