"""The form field that selects a judge."""

from django import forms

from judging.selectors.judge_choices import JudgeChoice, get_default_judge_choice, list_judge_choices
from workspace.models import Project


class JudgeField(forms.ChoiceField):
    """Offers a project's judge choices, and cleans to a `JudgeChoice`. It needs a `ProjectBoundForm`."""

    def bind(self, project: Project) -> None:
        """Load the choices of `project`, and preselect its default judge."""
        choices = list_judge_choices(project)
        default_choice = get_default_judge_choice(project, choices)
        self._choices_by_key = {choice.key: choice for choice in choices}
        self.choices = [(choice.key, choice.label) for choice in choices]
        self.initial = default_choice.key if default_choice else None

    def clean(self, value: object) -> JudgeChoice:
        return self._choices_by_key[super().clean(value)]
