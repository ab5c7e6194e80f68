"""The contents of a review's card. A card holds only what the review's stage may show.

The judge's verdict is included only for the items in question, so that the others can still be checked blind.
"""

from dataclasses import dataclass, field

from annotation.models import Defect, Label, Review, Stream
from annotation.selectors.defects import get_pending_defects
from apter.review.consensus import BLIND_STREAMS
from judging.models import Verdict
from judging.selectors.scores import ItemResult, get_scored_responses
from rubrics.models import Item


@dataclass
class CardEntry:
    """An item that the reviewer can label."""

    item: Item
    is_in_question: bool
    """Whether a submission must have a verdict or a defect report for this item."""
    reported_defect: Defect | None = None
    initial_met: bool | None = None
    initial_reason: str = ""
    judge_verdict: Verdict | None = None
    blind_met: bool | None = None
    """The reviewer's own blind verdict, at the stage "revealed"."""
    other_labels: list[Label] = field(default_factory=list)

    @property
    def judge_met(self) -> bool | None:
        return self.judge_verdict.met if self.judge_verdict else None


@dataclass(frozen=True)
class ReviewCard:
    review: Review
    entries: list[CardEntry]
    """The entries in question come first."""
    context_items: list[Item]
    """The rubric's other items, which are read-only."""
    has_open_defect: bool
    rubric_defect: Defect | None
    """This review's pending report on the whole rubric."""

    @property
    def in_question_count(self) -> int:
        return len([entry for entry in self.entries if entry.is_in_question])


def build_review_card(review: Review) -> ReviewCard:
    """Build the card of `review`. At the stage "sighted" every item is an entry, and otherwise only the task's."""
    task = review.task
    [scored_response] = get_scored_responses([task.response], [task.rubric_id])
    task_item_version_ids = set(task.item_versions.values_list("id", flat=True))
    labels = [] if review.stage == "blind" else list(task.response.labels.exclude(met=None).order_by("stream"))
    defects_by_item_version = {defect.hold.item_version_id: defect for defect in get_pending_defects(review)}
    entries = []
    context_items = []
    for item_result in scored_response.item_results:
        item_version_id = item_result.item.item_version_id
        is_in_task = item_version_id in task_item_version_ids
        if is_in_task or review.stage == "sighted":
            item_labels = [label for label in labels if label.item_version_id == item_version_id]
            entry = _build_entry(review, item_result, item_labels, is_in_task)
            entry.reported_defect = defects_by_item_version.get(item_version_id)
            entries.append(entry)
        elif not task.rubric.is_checklist:
            # A checklist's other items are omitted: the set of checked modes reveals the classifier's first verdict.
            context_items.append(item_result.item)
    return ReviewCard(
        review=review,
        entries=sorted(entries, key=lambda entry: not entry.is_in_question),
        context_items=context_items,
        has_open_defect=scored_response.has_open_defect,
        rubric_defect=defects_by_item_version.get(None),
    )


def _build_entry(review: Review, item_result: ItemResult, item_labels: list[Label], is_in_task: bool) -> CardEntry:
    """Build the entry for one item, from all `item_labels` on it. The reviewer's last label is preselected."""
    entry = CardEntry(item_result.item, is_in_question=is_in_task)
    reviewer_labels = [label for label in item_labels if label.review_id == review.id]
    if review.stage == "sighted" and is_in_task:
        if not reviewer_labels:
            reviewer_labels = [label for label in item_labels if label.reviewer == review.reviewer.username]
        adjudications = [label for label in item_labels if label.stream == Stream.ADJUDICATION]
        entry.judge_verdict = item_result.verdict
        entry.initial_met = item_result.judge_met
        entry.other_labels = adjudications[-1:]
    elif review.stage == "revealed":
        entry.blind_met = next((label.met for label in reviewer_labels if label.stream == Stream.AUDIT), None)
        entry.judge_verdict = item_result.verdict
        entry.is_in_question = {item_result.judge_met, entry.blind_met} == {True, False}
    elif review.stage == "dispute":
        entry.other_labels = _select_disputed_labels(item_labels)
    if reviewer_labels:
        entry.initial_met = reviewer_labels[-1].met
        entry.initial_reason = reviewer_labels[-1].reason
    return entry


def _select_disputed_labels(item_labels: list[Label]) -> list[Label]:
    """Return one label for each reviewer: the blind ones if those disagree, and otherwise the last ones."""
    blind_labels = [label for label in item_labels if label.stream in BLIND_STREAMS]
    has_blind_disagreement = len({label.met for label in blind_labels}) > 1
    disputed_labels = blind_labels if has_blind_disagreement else item_labels
    last_label_by_reviewer = {label.reviewer: label for label in disputed_labels}
    return list(last_label_by_reviewer.values())
