"""The forms for reviews, defects, review settings and candidate judges."""

import re
from typing import cast

from django import forms
from django.http import QueryDict

from annotation.actions.defect_reports import ItemDefectReport
from annotation.actions.submissions import ITEM_CHOICES, ItemSubmission, ReviewSubmission
from annotation.models import ReviewQueue
from annotation.models.queue import MAX_GUIDELINES_LENGTH, MAX_OVERLAP, MAX_TOKEN_LENGTH
from annotation.selectors.candidates import get_additional_judge_options
from apter.errors import InvalidInputError
from judging.models import Judge
from workspace.forms.fields import build_prose_field

CHOICE_FIELD_PATTERN = re.compile(r"(?P<item_version_id>[0-9]{1,18})-choice")


# Reviewers' browsers store drafts and unsent requests by the field names of the next two forms, so those are fixed.
class ItemReviewForm(forms.Form):
    """The fields of one item of a review. The form's prefix is the item version's ID."""

    choice = forms.ChoiceField(choices=[(choice, choice) for choice in ITEM_CHOICES])
    reason = build_prose_field("Reason", required=False)
    note = build_prose_field("Defect note", required=False)
    wording = build_prose_field("Suggested item text", required=False)
    remove = forms.BooleanField(required=False)
    propose = forms.BooleanField(required=False)


class ReviewForm(forms.Form):
    """The fields of a review, apart from its items. The card's template renders them, as widgets are too slow."""

    rubric_faulty = forms.BooleanField(required=False)
    rubric_note = build_prose_field("Rubric note", required=False)
    note = build_prose_field("Note", required=False)
    stage = forms.CharField(required=False, empty_value=None)
    token = forms.CharField(required=False, max_length=MAX_TOKEN_LENGTH)
    seconds = forms.FloatField(required=False, min_value=0)


def parse_review_submission(post_data: QueryDict) -> ReviewSubmission:
    """Read a `ReviewForm`, and an `ItemReviewForm` for each item that has a choice, from `post_data`."""
    form = ReviewForm(post_data)
    require_valid_form(form, "Not saved. ")
    values = form.cleaned_data
    is_rubric_defective = values["rubric_faulty"]
    return ReviewSubmission(
        items={} if is_rubric_defective else _parse_items(post_data),
        rubric_defect_note=values["rubric_note"] if is_rubric_defective else None,
        note=values["note"],
        token=values["token"],
        duration_seconds=values["seconds"] or 0,
        expected_stage=values["stage"],
    )


def require_valid_form(form: forms.Form, message_prefix: str = "") -> None:
    """Raise `InvalidInputError` with the first field error of `form`, if it has one."""
    for field_name, errors in form.errors.items():
        raise InvalidInputError(f"{message_prefix}{form[field_name].label}: {errors[0]}")


def _parse_items(post_data: QueryDict) -> dict[int, ItemSubmission]:
    items = {}
    for field_name, value in post_data.items():
        match = CHOICE_FIELD_PATTERN.fullmatch(field_name)
        if not match or not value:
            continue
        form = ItemReviewForm(post_data, prefix=match["item_version_id"])
        require_valid_form(form, "Not saved. ")
        values = form.cleaned_data
        defect_report = ItemDefectReport(
            note=values["note"],
            suggested_text=values["wording"],
            suggests_removal=values["remove"],
            proposes_criterion_change=values["propose"],
        )
        items[int(match["item_version_id"])] = ItemSubmission(values["choice"], values["reason"], defect_report)
    return items


class ItemTextForm(forms.Form):
    text = build_prose_field("New item text")


class ReviewQueueForm(forms.ModelForm):
    guidelines = build_prose_field(
        "Guidelines",
        rows=10,
        max_length=MAX_GUIDELINES_LENGTH,
        required=False,
        help_text="Markdown. Reviewers open them with g.",
    )
    overlap = forms.IntegerField(
        label="Reviewers for each task",
        min_value=1,
        max_value=MAX_OVERLAP,
        help_text="With 2 or more you learn how far reviewers agree.",
    )
    audit_percent = forms.IntegerField(
        label="Blind checks, as a percentage of the items reviewed",
        min_value=0,
        max_value=100,
        help_text="Only these measure the judge. The rest go to the verdicts that are most likely to be wrong.",
    )
    blind_rubrics = forms.BooleanField(
        label="A blind check covers a response's whole rubric",
        required=False,
        help_text="More verdicts for each response read, but each is a little less informative than a single item.",
    )

    class Meta:
        model = ReviewQueue
        fields = ["guidelines", "overlap", "audit_percent", "blind_rubrics"]


class AssignmentForm(forms.Form):
    subdomains = forms.MultipleChoiceField(
        label="Sub-domains",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Select none to assign all of them.",
    )

    def __init__(self, data: QueryDict | None, subdomain_names: list[str], assigned_subdomains: list[str]) -> None:
        super().__init__(data, initial={"subdomains": assigned_subdomains})
        subdomains_field = cast(forms.MultipleChoiceField, self.fields["subdomains"])
        subdomains_field.choices = [(name, name) for name in subdomain_names]


class _JudgesField(forms.ModelMultipleChoiceField):
    def label_from_instance(self, judge: Judge) -> str:
        return judge.name


class CandidateJudgeForm(forms.Form):
    """The options for a candidate. A field is removed if it does not apply to `source_judge`."""

    additional_judges = _JudgesField(
        Judge.objects.none(),
        label="Combine it with these judges' verdicts",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="That makes a calibrated panel, whose members all read every response.",
    )
    use_few_shot = forms.BooleanField(
        label="Show the model reviewers' corrections and their reasons, as few-shot examples",
        required=False,
        help_text="Up to three for each criterion. It judges the responses with blind checks again, which costs calls.",
    )

    def __init__(self, data: QueryDict | None, source_judge: Judge) -> None:
        super().__init__(data)
        judge_options = get_additional_judge_options(source_judge)
        if judge_options:
            cast(_JudgesField, self.fields["additional_judges"]).queryset = judge_options
        else:
            del self.fields["additional_judges"]
        if not source_judge.can_run:
            del self.fields["use_few_shot"]
