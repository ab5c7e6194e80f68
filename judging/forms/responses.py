"""Forms that filter, sample and judge responses."""

from collections.abc import Iterable
from typing import cast

from django import forms
from django.http import QueryDict

from apter.cases import MAX_TEXT_LENGTH
from criteria.selectors.framework import UNASSIGNED, get_criterion_names
from judging.actions.sampling import (
    DEFAULT_MAX_TOKENS,
    DEFAULT_TEMPERATURE,
    MAX_OUTPUT_TOKENS,
    MAX_RESPONSES_PER_QUERY,
    MAX_TEMPERATURE,
    SamplingConfig,
)
from judging.forms.fields import JudgeField
from judging.selectors.aggregates import get_non_rollout_models, get_response_models
from judging.selectors.search import MIN_SCORE_PERCENT, ResponseFilters
from rubrics.forms.queries import SPLIT_CHOICES
from rubrics.selectors.aggregates import get_item_counts_by_criterion
from workspace.forms.fields import ConnectionField, LargeSelect, ProjectBoundForm, build_prose_field
from workspace.models import Project
from workspace.web.forms import get_valid_filters

MODE_HELP = (
    "Fast is the cheapest, and says how sure it is. Array takes one call for a response, and needs no probabilities. "
    "Reasoned gives a reason and a quoted passage for each verdict."
)
VERDICT_FILTER_CHOICES = [
    ("", "Any verdict"),
    ("failed", "With a failure"),
    ("met", "With an item met"),
    ("unmet", "With an item unmet"),
    ("confirmed", "With a confirmed failure"),
    ("overridden", "With an overridden verdict"),
    ("split", "With judges who disagree"),
    ("unscored", "With an unscored item"),
]


def _build_percent_field(label: str) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": label})
    return forms.IntegerField(label=label, required=False, min_value=MIN_SCORE_PERCENT, max_value=100, widget=widget)


def _build_model_choices(empty_label: str, model_names: Iterable[str]) -> list[tuple[str, str]]:
    return [("", empty_label), *((name, name) for name in model_names)]


class ResponseFilterForm(forms.Form):
    """The filters of the response list. The field names are query parameters, in links and bookmarks."""

    text = forms.CharField(required=False, widget=forms.SearchInput({"placeholder": "Search queries and responses"}))
    show = forms.ChoiceField(required=False, choices=VERDICT_FILTER_CHOICES)
    criterion = forms.CharField(required=False, widget=LargeSelect)
    model = forms.CharField(required=False, strip=False, widget=LargeSelect)
    least = _build_percent_field("Min score, %")
    most = _build_percent_field("Max score, %")
    query = forms.IntegerField(required=False, min_value=1, max_value=2**62, widget=forms.HiddenInput)
    rollouts = forms.BooleanField(required=False, label="Include rollouts")

    def set_choices(self, project: Project) -> None:
        """Fill the model and criterion lists from `project`. The selected criterion is listed even if it is unused."""
        self.fields["model"].widget.choices = _build_model_choices("Any model", get_response_models(project))
        criterion_names = get_criterion_names(project)
        criterion_ids = {criterion_id or UNASSIGNED for criterion_id in get_item_counts_by_criterion(project)}
        if self.data.get("criterion"):
            criterion_ids.add(self.data["criterion"])
        choices = [(criterion_id, criterion_names.get(criterion_id, criterion_id)) for criterion_id in criterion_ids]
        choices.sort(key=lambda choice: choice[1])
        self.fields["criterion"].widget.choices = [("", "Any criterion"), *choices]

    def get_filters(self) -> ResponseFilters:
        """Return the valid filters. An invalid one is ignored, and the form shows its error."""
        values = get_valid_filters(self)
        return ResponseFilters(
            text=values.get("text", ""),
            verdict_filter=values.get("show", ""),
            criterion_id=values.get("criterion", ""),
            model=values.get("model", ""),
            min_score_percent=values.get("least"),
            max_score_percent=values.get("most"),
            query_id=values.get("query"),
            include_rollouts=values.get("rollouts", False),
        )


class SamplingForm(ProjectBoundForm):
    connection = ConnectionField("policy", label="Model")
    per_query = forms.IntegerField(
        label="Responses per query",
        initial=1,
        min_value=1,
        max_value=MAX_RESPONSES_PER_QUERY,
        help_text="Those already sampled with these settings count towards it.",
    )
    split = forms.ChoiceField(label="Queries", required=False, choices=SPLIT_CHOICES)
    only_with_rubric = forms.BooleanField(label="Only queries that have a rubric", required=False)
    max_tokens = forms.IntegerField(
        label="Max output tokens", initial=DEFAULT_MAX_TOKENS, min_value=1, max_value=MAX_OUTPUT_TOKENS
    )
    temperature = forms.FloatField(initial=DEFAULT_TEMPERATURE, min_value=0, max_value=MAX_TEMPERATURE)

    def build_config(self) -> SamplingConfig:
        return SamplingConfig(
            per_query=self.cleaned_data["per_query"],
            max_tokens=self.cleaned_data["max_tokens"],
            temperature=self.cleaned_data["temperature"],
            split=self.cleaned_data["split"],
            only_with_rubric=self.cleaned_data["only_with_rubric"],
        )


class JudgingForm(ProjectBoundForm):
    judge = JudgeField(help_text=MODE_HELP)
    model = forms.ChoiceField(label="Responses from", required=False)

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        super().__init__(project, data)
        model_field = cast(forms.ChoiceField, self.fields["model"])
        model_field.choices = _build_model_choices("Every model", get_non_rollout_models(project))


class PreviewForm(ProjectBoundForm):
    text = build_prose_field(
        "An answer", rows=5, max_length=MAX_TEXT_LENGTH, required=False, help_text="It may be empty."
    )
    judge = JudgeField()
