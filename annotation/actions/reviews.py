"""Submitting a review, and undoing it."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from annotation.actions.defect_reports import report_defects, withdraw_defects
from annotation.actions.labels import store_labels
from annotation.actions.leases import (
    LEASE_DURATION,
    close_task_if_complete,
    lock_review_queue,
    reacquire_review,
    unblock_reviewer,
)
from annotation.actions.submissions import ReviewSubmission, validate_submission
from annotation.models import DefectLevel, Label, Review, Stream, Task
from annotation.selectors.reviews import require_review_visible
from apter.errors import InvalidInputError
from apter.scoring import is_failure
from judging.selectors.scores import ItemResult, get_scored_responses
from rubrics.models import Query
from workspace.actions.audit import record_audit_entry
from workspace.models import Role
from workspace.selectors.permissions import get_user_role

MAX_DURATION_SECONDS = 900


class SubmissionResult(NamedTuple):
    """The defaults describe a repeated submission, which stores nothing."""

    defect_levels: Sequence[DefectLevel | None] = ()
    """The level of each defect found. None stands for a report on a rubric or item that had been replaced already."""
    has_blind_verdicts: bool = False


class UndoResult(NamedTuple):
    was_submitted: bool
    keeps_blind_verdicts: bool
    has_changed_rubric: bool
    """Whether a defect that the review reported has been fixed already. Undoing does not revert that."""


def submit_review(review: Review, submission: ReviewSubmission) -> SubmissionResult:
    """Store `submission` and update `review`. It replaces the review's earlier verdicts, except the blind ones.

    If a blind verdict differs from the judge's, `review` stays held, so that the reviewer can say who is right.
    """
    if _is_repeated(review, submission):
        return SubmissionResult()
    # Validation builds the card, so it runs before the lock that all reviewers of the project share.
    valid_submission = validate_submission(review, submission)
    with transaction.atomic():
        _lock_review(review)
        # A concurrent request with the same token may have held the lock.
        if _is_repeated(review, submission):
            return SubmissionResult()
        return _store_submission(review, valid_submission)


@transaction.atomic
def undo_review(review: Review) -> UndoResult:
    """Delete the non-blind labels and pending defects of `review`, and lease its task to its reviewer again."""
    require_review_visible(review)
    _lock_review(review)
    was_submitted = review.state == Review.State.DONE
    if review.committed and not review.labels.filter(stream=Stream.AUDIT).exists():
        # The blind submission only reported defects and revealed no verdict, so the review is blind again.
        Review.objects.filter(id=review.id).update(committed=False, expires_at=timezone.now() + LEASE_DURATION)
        review.refresh_from_db()
    reacquire_review(review)
    if was_submitted and not review.committed:
        Task.objects.filter(id=review.task_id).update(is_open=True)
    withdraw_defects(review)
    has_changed_rubric = review.defects.filter(hold__dismissed=False).exists()
    labeled_keys = list(review.labels.values_list("response", "item_version"))
    review.labels.exclude(stream=Stream.AUDIT).delete()
    review.labels.update(defect="")
    store_labels([], withdrawn_keys=labeled_keys)
    record_audit_entry(review.task.project, "review.undone", actor=review.reviewer, review=review.id)
    return UndoResult(was_submitted, keeps_blind_verdicts=review.committed, has_changed_rubric=has_changed_rubric)


def _is_repeated(review: Review, submission: ReviewSubmission) -> bool:
    return bool(submission.token) and submission.token == review.token


def _lock_review(review: Review) -> None:
    """Lock the review queue and then the query of `review`, and reload the fields that other requests can change."""
    lock_review_queue(review.task.project)
    Query.objects.select_for_update(no_key=True).only("id").get(id=review.task.rubric.query_id)
    review.refresh_from_db(fields=["state", "expires_at", "committed", "token", "duration_seconds", "note"])
    review.task.refresh_from_db(fields=["is_open", "inclusion"])


def _store_submission(review: Review, submission: ReviewSubmission) -> SubmissionResult:
    task = review.task
    is_blind = review.stage == "blind"
    if is_blind and review.state != Review.State.HELD:
        raise InvalidInputError("Not saved. You skipped this blind check, so it is no longer blind.")
    verdicts = submission.verdicts
    [scored_response] = get_scored_responses([task.response], [task.rubric_id])
    item_results = scored_response.item_results
    labels = [
        _build_label(review, item_result, submission)
        for item_result in item_results
        if item_result.item.item_version_id in verdicts
    ]
    differs_from_judge = any(label.defect == DefectLevel.JUDGE for label in labels)
    labels_to_store = _prepare_blind_labels(review, labels) if is_blind else _prepare_non_blind_labels(review, labels)
    review.labels.exclude(stream=Stream.AUDIT).delete()
    rubric_keys = [(task.response_id, item_result.item.item_version_id) for item_result in item_results]
    store_labels(labels_to_store, withdrawn_keys=rubric_keys)
    reports = report_defects(review, submission.rubric_defect_note, submission.defect_reports)

    outdated_report_notes = [report.note for report in reports if report.level is None]
    review.state = Review.State.HELD if is_blind and differs_from_judge else Review.State.DONE
    review.committed = task.stream == Stream.AUDIT
    review.note = "\n".join([submission.note, *outdated_report_notes]).strip()
    review.token = submission.token
    review.duration_seconds += min(submission.duration_seconds, MAX_DURATION_SECONDS)
    review.save()
    if task.stream == Stream.AUDIT:
        unblock_reviewer(review)
    close_task_if_complete(task)

    label_levels = [DefectLevel(label.defect) for label in labels if label.defect]
    defect_levels = [*label_levels, *(report.level for report in reports)]
    record_audit_entry(
        task.project,
        "review.submitted",
        actor=review.reviewer,
        review=review.id,
        verdicts=verdicts,
        defects=defect_levels,
    )
    return SubmissionResult(defect_levels, has_blind_verdicts=is_blind and bool(verdicts))


def _build_label(review: Review, item_result: ItemResult, submission: ReviewSubmission) -> Label:
    """Build an unsaved label without a stream. It is a judge defect if it contradicts the judge's verdict."""
    item = item_result.item
    item_submission = submission.items[item.item_version_id]
    met = item_submission.choice == "met"
    defect_level = ""
    if item_result.judge_met is not None and item_result.judge_met != met:
        defect_level = DefectLevel.JUDGE
    elif is_failure(item.weight, met):
        defect_level = DefectLevel.ANSWER
    return Label(
        response_id=review.task.response_id,
        item_version_id=item.item_version_id,
        reviewer=review.reviewer.username,
        review=review,
        met=met,
        defect=defect_level,
        reason=item_submission.reason,
    )


def _prepare_blind_labels(review: Review, labels: list[Label]) -> list[Label]:
    """Put `labels` in the audit stream, and delete the reviewer's earlier non-blind labels that contradict them."""
    earlier_labels = review.task.response.labels.filter(reviewer=review.reviewer.username, stream=Stream.PRIORITIZED)
    for label in labels:
        label.stream = Stream.AUDIT
        label.inclusion = review.task.inclusion
        if label.defect == DefectLevel.JUDGE:
            # It becomes a judge defect only if the reviewer confirms the verdict after seeing the judge's.
            label.defect = ""
        earlier_labels.filter(item_version=label.item_version_id).exclude(met=label.met).delete()
    return labels


def _prepare_non_blind_labels(review: Review, labels: list[Label]) -> list[Label]:
    """Set the stream of each of `labels`, and return those that do not repeat a label from another review.

    A verdict that confirms the review's blind label updates that label. A changed verdict is stored beside it.
    An expert's verdict on an adjudicated item becomes the new adjudication.
    """
    response_labels = review.task.response.labels
    blind_labels = {label.item_version_id: label for label in review.labels.filter(stream=Stream.AUDIT)}
    adjudicated_ids = set(response_labels.filter(stream=Stream.ADJUDICATION).values_list("item_version", flat=True))
    review.labels.update(defect="")
    for label in labels:
        blind_label = blind_labels.get(label.item_version_id)
        if blind_label and blind_label.met == label.met:
            label.stream = Stream.AUDIT
            label.inclusion = blind_label.inclusion
        elif review.stage == "dispute" or (label.item_version_id in adjudicated_ids and _is_expert_review(review)):
            label.stream = Stream.ADJUDICATION
        else:
            label.stream = Stream.PRIORITIZED
    earlier_labels = response_labels.filter(reviewer=review.reviewer.username).exclude(review=review)
    earlier_values = set(earlier_labels.values_list("item_version", "stream", "met", "reason"))
    return [
        label
        for label in labels
        if (label.item_version_id, label.stream, label.met, label.reason) not in earlier_values
    ]


def _is_expert_review(review: Review) -> bool:
    return get_user_role(review.reviewer, review.task.project) >= Role.EXPERT
