"""The contents of a submitted review, and their validation against the review's card."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from annotation.actions.defect_reports import ItemDefectReport
from annotation.models import Review
from annotation.selectors.cards import build_review_card
from apter.errors import InvalidInputError
from workspace.models import Role
from workspace.selectors.permissions import get_user_role, require_role

DEFECTIVE_CHOICE = "faulty"
ITEM_CHOICES = ("met", "unmet", DEFECTIVE_CHOICE)
"""The values are fixed by the project API, and by the drafts and unsent requests in reviewers' browsers."""


@dataclass(frozen=True)
class ItemSubmission:
    """The reviewer's input for one item. `defect_report` applies only if `choice` is `DEFECTIVE_CHOICE`."""

    choice: str
    reason: str
    defect_report: ItemDefectReport


@dataclass(frozen=True)
class ReviewSubmission:
    items: Mapping[int, ItemSubmission] = field(default_factory=dict)
    """By item version ID."""
    rubric_defect_note: str | None = None
    """If not None, the whole rubric is reported as defective and `items` is ignored."""
    note: str = ""
    token: str = ""
    """An idempotency token: a submission that repeats the review's last token changes nothing."""
    duration_seconds: float = 0
    expected_stage: str | None = None
    """The stage that the client showed, if it says so."""

    @property
    def verdicts(self) -> dict[int, bool]:
        return {
            item_version_id: item.choice == "met"
            for item_version_id, item in self.items.items()
            if item.choice != DEFECTIVE_CHOICE
        }

    @property
    def defect_reports(self) -> dict[int, ItemDefectReport]:
        return {
            item_version_id: item.defect_report
            for item_version_id, item in self.items.items()
            if item.choice == DEFECTIVE_CHOICE
        }


def validate_submission(review: Review, submission: ReviewSubmission) -> ReviewSubmission:
    """Return `submission` with only the items on the card of `review`. Raises if it is outdated or incomplete."""
    if submission.expected_stage not in (None, review.stage):
        raise InvalidInputError("You have submitted this blind verdict already, perhaps in another window.")
    if review.stage == "dispute":
        require_role(get_user_role(review.reviewer, review.task.project), Role.EXPERT)
    if submission.rubric_defect_note == "":
        raise InvalidInputError(
            "Not saved. Say what the rubric should ask for. The new one is generated from your note."
        )
    if submission.rubric_defect_note:
        return replace(submission, items={})
    items = {}
    for item_number, entry in enumerate(build_review_card(review).entries, start=1):
        item = submission.items.get(entry.item.item_version_id)
        if item is None:
            if entry.is_in_question:
                raise InvalidInputError(f"Not saved. Item {item_number}: say whether it is met.")
            continue
        if item.choice == DEFECTIVE_CHOICE and not item.defect_report.note:
            raise InvalidInputError(f"Not saved. Item {item_number}: say what is wrong with it.")
        items[entry.item.item_version_id] = item
    return replace(submission, items=items)
