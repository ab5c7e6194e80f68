"""Querysets of judges' verdicts and of effective verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import BooleanField, Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from apter.judge import ItemVerdict
from judging.models import EffectiveVerdict, Judge, Response, Verdict
from judging.selectors.responses import get_responses
from rubrics.models import Item
from rubrics.selectors.holds import build_defective_condition
from rubrics.selectors.items import get_current_items
from workspace.models import Project

IS_FAILURE = Q(met=False, weight__gt=0) | Q(met=True, weight__lt=0)
"""`apter.scoring.is_failure` as a condition on the annotations of `annotate_item_fields`."""

ResponseItemKey = tuple[int, int]
"""A response ID and an item version ID."""


def get_effective_verdicts(
    project: Project, query_id: int | None = None, hidden_response_ids: Sequence[int] = ()
) -> QuerySet[Any]:
    """Return the effective verdicts on the non-defective items of current rubrics, optionally for one query.

    The rows have the annotations of `annotate_item_fields`.
    """
    items = get_current_items(project).filter(~build_defective_condition())
    effective_verdicts = EffectiveVerdict.objects.all()
    if query_id:
        items = items.filter(rubric__query=query_id)
        effective_verdicts = effective_verdicts.filter(response__query=query_id)
    effective_verdicts = effective_verdicts.filter(item_version__items__in=items)
    return annotate_item_fields(effective_verdicts.exclude(response__in=hidden_response_ids))


def annotate_item_fields(effective_verdicts: QuerySet[EffectiveVerdict]) -> QuerySet[Any]:
    """Annotate each row with its final `met`, and with the `weight` and `criterion` of its item (alias `item`).

    `effective_verdicts` must already be filtered on `item_version__items`, so that the annotations reuse that join.
    """
    return effective_verdicts.annotate(
        met=Coalesce("reviewer_verdict", "verdict__met", output_field=BooleanField()),
        weight=F("item_version__items__weight"),
        criterion=F("item_version__items__criterion"),
    ).alias(item=F("item_version__items"))


def get_visible_verdicts(project: Project, hidden_response_ids: Sequence[int]) -> QuerySet[Verdict]:
    """Return every judge's verdicts in `project`, on any item version, except those on hidden responses."""
    # A list of IDs, unlike a join with the judges, lets the database page through the verdicts in ID order.
    judge_ids = list(project.judges.values_list("id", flat=True))
    return Verdict.objects.filter(judge__in=judge_ids).exclude(response__in=hidden_response_ids)


def get_primary_judge(project: Project) -> Judge | None:
    """Return the rubric judge with the most effective verdicts in `project`, or None if there are none."""
    rubric_judges = project.judges.filter(taxonomy=None)
    judge_ids = EffectiveVerdict.objects.filter(verdict__judge__in=rubric_judges).values_list(
        "verdict__judge", flat=True
    )
    primary_judge_id = judge_ids.annotate(verdict_count=Count("id")).order_by("-verdict_count").first()
    return project.judges.filter(id=primary_judge_id or 0).first()


def group_item_verdicts(verdicts: QuerySet[Verdict]) -> dict[ResponseItemKey, dict[int, ItemVerdict]]:
    """Group `verdicts` by response and item version, then by judge ID. A missing key yields an empty dict."""
    groups = defaultdict[ResponseItemKey, dict[int, ItemVerdict]](dict)
    rows = verdicts.values_list("response", "item_version", "judge", "met", "p", "reason", "quote")
    for response_id, item_version_id, judge_id, met, probability, reason, quote in rows:
        groups[response_id, item_version_id][judge_id] = ItemVerdict(met, probability, reason, quote)
    return groups


def get_unscored_verdicts(project: Project) -> QuerySet[Verdict]:
    """Return the unscored verdicts of any judge on the items of current rubrics."""
    current_items = Item.objects.filter(
        item_version=OuterRef("item_version"), rubric=OuterRef("response__query__rubric")
    )
    return Verdict.objects.filter(Exists(current_items), judge__in=project.judges.all(), met=None)


def get_unscored_responses(judge: Judge) -> QuerySet[Response]:
    """Return the responses on which `judge` left a current item unscored."""
    unscored_verdicts = get_unscored_verdicts(judge.project).filter(judge=judge)
    return get_responses(judge.project).filter(id__in=unscored_verdicts.values("response"))
