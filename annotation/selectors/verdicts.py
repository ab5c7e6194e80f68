"""The effective verdicts that can be reviewed, and filters that relate verdicts to labels and tasks."""

from collections import defaultdict
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery

from annotation.models import Label, Stream, Task
from apter.taxonomy.mining import format_failure_note
from judging.models import EffectiveVerdict, Judge, Verdict
from judging.selectors.verdicts import IS_FAILURE
from rubrics.models import Hold, Rubric
from workspace.models import Project

SAME_RESPONSE_ITEM = {"response": OuterRef("response"), "item_version": OuterRef("item_version")}
"""Filter arguments for a subquery: its rows have the response and the item version of the outer row."""


def get_reviewable_verdicts(project: Project) -> QuerySet[Any]:
    """Return the effective verdicts on current rubrics and checklists, annotated with `criterion` and `weight`.

    Queries with an open hold or a rejected rubric are excluded.
    """
    open_holds = Hold.objects.filter(query=OuterRef("response__query"), released=False)
    is_rubric_item = Q(item_version__items__rubric=F("response__query__rubric"))
    is_checklist_item = Q(item_version__items__rubric=F("response__checklist"))
    verdicts = EffectiveVerdict.objects.filter(
        ~Exists(open_holds),
        ~Q(response__query__rubric__status=Rubric.Status.REJECTED),
        is_rubric_item | is_checklist_item,
        response__query__project=project,
    )
    return verdicts.annotate(criterion=F("item_version__items__criterion"), weight=F("item_version__items__weight"))


def get_prioritizable_verdicts(project: Project) -> QuerySet[Any]:
    """Return the reviewable verdicts that are scored, and whose item is not checked by a rule."""
    return get_reviewable_verdicts(project).filter(verdict__met__isnull=False, item_version__rule__isnull=True)


def get_disputed_verdicts(project: Project) -> QuerySet[Any]:
    return get_reviewable_verdicts(project).filter(disputed=True)


def get_confirmed_failures(project: Project) -> dict[int, list[str]]:
    """Map each response ID of the train split to notes on the failures that reviewers confirmed without dispute."""
    reviewed_verdicts = get_reviewable_verdicts(project).filter(
        response__query__split="train", disputed=False, reviewer_verdict__isnull=False
    )
    failures = reviewed_verdicts.annotate(met=F("reviewer_verdict"), reason=build_reason_subquery()).filter(IS_FAILURE)
    rows = failures.order_by("id").values_list("response", "item_version__text", "weight", "reason")
    notes_by_response = defaultdict(list)
    for response_id, item_text, weight, reason in rows:
        notes_by_response[response_id].append(format_failure_note(item_text, weight, reason or ""))
    return dict(notes_by_response)


def build_reason_subquery() -> Subquery:
    """Select one reviewer's reason for the `reviewer_verdict` of the outer effective verdict."""
    agreeing_labels = Label.objects.filter(met=OuterRef("reviewer_verdict"), **SAME_RESPONSE_ITEM)
    return Subquery(agreeing_labels.exclude(reason="").values("reason")[:1])


def get_open_tasks_on_outer_row() -> QuerySet[Task]:
    """Return a subquery for the open tasks that include the response and the item version of the outer row."""
    return Task.objects.filter(response=OuterRef("response"), item_versions=OuterRef("item_version"), is_open=True)


def build_unreviewed_filter(stream: Stream | None = None) -> Q:
    """Match the rows whose response and item version have no label and no open task in `stream` (None: in any)."""
    labels = Label.objects.filter(**SAME_RESPONSE_ITEM)
    open_tasks = get_open_tasks_on_outer_row()
    if stream is not None:
        labels = labels.filter(stream=stream)
        open_tasks = open_tasks.filter(stream=stream)
    return Q(~Exists(labels), ~Exists(open_tasks))


def build_contradiction_filter(judge: Judge, field_name: str) -> Q:
    """Match the rows whose Boolean `field_name` is the opposite of the verdict of `judge` on that response and item."""
    verdicts = Verdict.objects.filter(judge=judge, **SAME_RESPONSE_ITEM)
    only_judge_says_met = Q(Exists(verdicts.filter(met=True)), **{field_name: False})
    only_judge_says_unmet = Q(Exists(verdicts.filter(met=False)), **{field_name: True})
    return only_judge_says_met | only_judge_says_unmet
