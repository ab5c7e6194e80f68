"""Forms that combine judges into a cascade or a panel."""

from django import forms
from django.http import QueryDict

from apter.judge.combined import DEFAULT_CONFIDENCE
from judging.actions.judges import MAX_JUDGE_NAME_LENGTH, MIN_CASCADE_CONFIDENCE
from judging.selectors.judge_choices import JudgeChoice, list_member_choices
from workspace.forms.fields import ProjectBoundForm
from workspace.models import Project


class CombinedJudgeForm(ProjectBoundForm):
    """Offers the project's single-model judges in each choice field of a subclass."""

    name = forms.CharField(required=False, max_length=MAX_JUDGE_NAME_LENGTH, help_text="Empty: its members' names.")

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        super().__init__(project, data)
        self.choices_by_key = {choice.key: choice for choice in list_member_choices(project)}
        for field in self.fields.values():
            if isinstance(field, forms.ChoiceField):
                field.choices = [(key, choice.label) for key, choice in self.choices_by_key.items()]


class CascadeForm(CombinedJudgeForm):
    first = forms.ChoiceField(label="First judge", help_text="A cheap one, in fast mode.")
    stronger = forms.ChoiceField(label="Stronger judge")
    confidence = forms.FloatField(
        label="The first judge's verdict stands if it is at least this sure",
        initial=DEFAULT_CONFIDENCE,
        min_value=MIN_CASCADE_CONFIDENCE,
        max_value=1,
        widget=forms.NumberInput({"step": 0.01}),
    )
    field_order = ["first", "stronger", "confidence", "name"]

    def get_member_choices(self) -> list[JudgeChoice]:
        return [self.choices_by_key[self.cleaned_data[name]] for name in ("first", "stronger")]


class PanelForm(CombinedJudgeForm):
    judges = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, help_text="An odd number avoids ties.")
    field_order = ["judges", "name"]

    def get_member_choices(self) -> list[JudgeChoice]:
        return [self.choices_by_key[key] for key in self.cleaned_data["judges"]]
