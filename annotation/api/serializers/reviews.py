"""Bodies for review tasks, submissions, labels and defects."""

from typing import Any, get_args

from rest_framework import serializers

from annotation.actions.assignment import STREAMS_BY_QUEUE
from annotation.actions.defect_reports import ItemDefectReport
from annotation.actions.submissions import ITEM_CHOICES, ItemSubmission, ReviewSubmission
from annotation.models import Defect, Label, Review, Stage
from annotation.models.queue import MAX_TOKEN_LENGTH
from annotation.selectors.cards import CardEntry, ReviewCard
from apter.frameworks.criterion import MAX_DESCRIPTION_LENGTH
from workspace.rest.serializers import IdField, StrictSerializer, TextField

MAX_SUBMITTED_ITEMS = 2_000


class OptionalProseField(TextField):
    def __init__(self, **options: Any) -> None:
        super().__init__(MAX_DESCRIPTION_LENGTH, allow_blank=True, default="", **options)


class NextTaskParametersSerializer(serializers.Serializer[None]):
    queue = serializers.ChoiceField(list(STREAMS_BY_QUEUE), default="mixed")


class ResponseReviewParametersSerializer(serializers.Serializer[None]):
    modes = serializers.BooleanField(source="use_checklist", default=False)


class CardEntrySerializer(serializers.Serializer[CardEntry]):
    wording = serializers.IntegerField(source="item.item_version_id", help_text="The ID of the item version.")
    text = serializers.CharField(source="item.item_version.text")
    weight = serializers.FloatField(source="item.weight")
    criterion = serializers.CharField(source="item.criterion")
    in_question = serializers.BooleanField(
        source="is_in_question", help_text="It needs your verdict. The other items may get one."
    )
    judged = serializers.BooleanField(
        source="judge_met", allow_null=True, help_text="The judge's verdict, if the stage shows it."
    )


class ReviewTaskSerializer(serializers.Serializer[ReviewCard]):
    review = serializers.IntegerField(source="review.id")
    stage = serializers.ChoiceField(get_args(Stage), source="review.stage")
    prompt = serializers.ListField(
        source="review.task.response.query.prompt", child=serializers.DictField(child=serializers.CharField())
    )
    reference = serializers.CharField(source="review.task.response.query.reference")
    response = serializers.CharField(source="review.task.response.text")
    items = CardEntrySerializer(source="entries", many=True)


class ReviewResultSerializer(serializers.Serializer[dict[str, str | ReviewCard | None]]):
    message = serializers.CharField()
    task = ReviewTaskSerializer(allow_null=True, help_text="Set if the review needs more input from you.")


class ItemSubmissionSerializer(StrictSerializer[None]):
    wording = IdField(source="item_version_id", help_text="The ID of the item version.")
    choice = serializers.ChoiceField(ITEM_CHOICES, help_text="`faulty` reports the item as defective.")
    reason = OptionalProseField()
    note = OptionalProseField(help_text="What is wrong with a defective item.")
    better_wording = OptionalProseField(source="suggested_text", help_text="A new text for a defective item.")
    remove = serializers.BooleanField(source="suggests_removal", default=False)
    propose = serializers.BooleanField(source="proposes_criterion_change", default=False)


class ReviewSubmissionSerializer(StrictSerializer[None]):
    items = serializers.ListField(child=ItemSubmissionSerializer(), default=list, max_length=MAX_SUBMITTED_ITEMS)
    # Not trimmed here: a note of only whitespace is an incomplete report, and not the absence of one.
    rubric_fault = OptionalProseField(
        source="rubric_defect_note",
        trim_whitespace=False,
        help_text="What the rubric should ask for, if it is defective as a whole.",
    )
    note = OptionalProseField()
    token = TextField(
        MAX_TOKEN_LENGTH,
        allow_blank=True,
        default="",
        help_text="An idempotency token of your choice. A submission that is sent again with it counts once.",
    )
    seconds = serializers.FloatField(source="duration_seconds", default=0, min_value=0)


def build_review_submission(body: dict[str, Any]) -> ReviewSubmission:
    """Convert `body`, the validated values of a `ReviewSubmissionSerializer`."""
    items = {}
    for item in body["items"]:
        defect_report = ItemDefectReport(
            note=item["note"],
            suggested_text=item["suggested_text"],
            suggests_removal=item["suggests_removal"],
            proposes_criterion_change=item["proposes_criterion_change"],
        )
        items[item["item_version_id"]] = ItemSubmission(item["choice"], item["reason"], defect_report)
    rubric_defect_note = body["rubric_defect_note"]
    return ReviewSubmission(
        items=items,
        rubric_defect_note=rubric_defect_note.strip() if rubric_defect_note else None,
        note=body["note"],
        token=body["token"],
        duration_seconds=body["duration_seconds"],
    )


class ReviewSerializer(serializers.Serializer[Review]):
    id = serializers.IntegerField()
    response = serializers.IntegerField(source="task.response_id")
    stream = serializers.CharField(source="task.stream")
    state = serializers.CharField()
    note = serializers.CharField()
    at = serializers.DateTimeField(source="updated_at")


class LabelSerializer(serializers.Serializer[Label]):
    id = serializers.IntegerField()
    response = serializers.IntegerField(source="response_id")
    wording = serializers.IntegerField(source="item_version_id", help_text="The ID of the item version.")
    item = serializers.CharField(source="item_version.key")
    reviewer = serializers.CharField()
    met = serializers.BooleanField(allow_null=True)
    defect = serializers.CharField()
    reason = serializers.CharField()
    stream = serializers.CharField()
    inclusion = serializers.FloatField(allow_null=True)


class DefectSerializer(serializers.Serializer[Defect]):
    id = serializers.IntegerField()
    query = serializers.IntegerField(source="hold.query_id")
    wording = serializers.IntegerField(
        source="hold.item_version_id", allow_null=True, help_text="The ID of the item version. Null for a whole rubric."
    )
    note = serializers.CharField(source="hold.note")
    closed = serializers.BooleanField(source="hold.released")
    dismissed = serializers.BooleanField(source="hold.dismissed")
    response = serializers.IntegerField(source="response_id")
    reviewer = serializers.CharField()
    criterion = serializers.CharField()
    suggestion = serializers.CharField()


class ItemTextSerializer(StrictSerializer[None]):
    text = TextField(MAX_DESCRIPTION_LENGTH, help_text="The item's new text.")
