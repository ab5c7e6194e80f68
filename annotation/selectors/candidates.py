"""The inputs of a candidate judge, and the verdicts that it would change."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from annotation.models import CandidateJudge, Label
from annotation.selectors.agreement import LabelSet
from annotation.selectors.verdicts import SAME_RESPONSE_ITEM, build_contradiction_filter
from apter.judge import ItemVerdict
from apter.review.judge_calibration import CalibrationExample
from apter.text import compute_digest
from judging.models import EffectiveVerdict, Judge, Verdict
from judging.selectors.verdicts import ResponseItemKey, group_item_verdicts
from rubrics.models import Item
from workspace.models import Project


def get_additional_judge_options(source_judge: Judge) -> QuerySet[Judge]:
    """Return the single-model judges that a candidate can combine with `source_judge` and its members."""
    single_model_judges = Judge.objects.filter(project=source_judge.project_id, member_ids=[])
    return single_model_judges.exclude(id__in=[source_judge.id, *source_judge.member_ids])


def get_calibration_examples(
    baseline_judge: Judge, members: Sequence[Judge]
) -> dict[ResponseItemKey, CalibrationExample]:
    """Pair each blind label with the verdicts of `members` and of `baseline_judge`, if any member scored its item.

    Non-blind labels are excluded: prioritized review selects likely errors, so it understates any judge's accuracy.
    """
    project = baseline_judge.project
    labeled_items = LabelSet(project).labeled_items
    has_label = Exists(Label.objects.filter(**SAME_RESPONSE_ITEM))
    verdicts = Verdict.objects.filter(has_label, judge__in=[baseline_judge, *members], item_version__rule__isnull=True)
    verdicts_by_key = group_item_verdicts(verdicts)
    train_query_ids = set(project.queries.filter(split="train").values_list("id", flat=True))
    unscored_verdict = ItemVerdict(None)
    examples = {}
    for key, item in sorted(labeled_items.items()):
        verdicts_by_judge = verdicts_by_key[key]
        member_verdicts = [verdicts_by_judge.get(member.id, unscored_verdict) for member in members]
        if item.met is None or all(verdict.met is None for verdict in member_verdicts):
            continue
        baseline_met = verdicts_by_judge.get(baseline_judge.id, unscored_verdict).met
        examples[key] = CalibrationExample(
            query=item.query_id,
            criterion=item.criterion,
            member_verdicts=member_verdicts,
            # A label that tuned the baseline cannot test it.
            baseline_met=None if key in baseline_judge.tuning_keys else baseline_met,
            label=item.met,
            weight=item.sampling_weight,
            is_trainable=item.query_id in train_query_ids,
        )
    return examples


def get_flipped_verdicts(candidate: CandidateJudge, hidden_response_ids: Sequence[int]) -> QuerySet[Verdict]:
    """Return the verdicts of `candidate` on current rubric items that contradict its baseline judge."""
    verdicts = Verdict.objects.filter(
        build_contradiction_filter(candidate.baseline_judge, "met"),
        Exists(_get_current_item_of_outer_row()),
        judge=candidate.judge_id or 0,
    )
    return verdicts.exclude(response__in=hidden_response_ids)


def annotate_review_fields(verdicts: QuerySet[Verdict]) -> QuerySet[Any]:
    """Annotate `verdicts` with the item's current `weight` and the `reviewer_verdict`."""
    effective_verdicts = EffectiveVerdict.objects.filter(**SAME_RESPONSE_ITEM)
    return verdicts.annotate(
        weight=Subquery(_get_current_item_of_outer_row().values("weight")[:1]),
        reviewer_verdict=Subquery(effective_verdicts.values("reviewer_verdict")),
    )


def get_prompt_digests(project: Project, response_ids: Sequence[int]) -> set[str]:
    """Return the digests of the prompts of `response_ids`. A few-shot example has such a digest as its `source`."""
    prompts = project.queries.filter(responses__in=response_ids).values_list("prompt", flat=True)
    return {compute_digest(prompt) for prompt in prompts}


def _get_current_item_of_outer_row() -> QuerySet[Item]:
    return Item.objects.filter(item_version=OuterRef("item_version"), rubric=OuterRef("response__query__rubric"))
