"""Forms that configure rubric generation."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from apter.generation.recipe import Recipe
from apter.generation.stages import ROLES
from criteria.forms import FormData
from rubrics.models import Query
from rubrics.selectors.generation import GenerationSetup, build_setup, get_default_setup, get_last_config
from rubrics.selectors.queries import get_queries_in_states
from workspace.forms.fields import ConnectionField, ProjectBoundForm, build_prose_field
from workspace.models import Project

# Each value is a list of query states, separated by spaces.
QUERY_SELECTION_CHOICES = [
    ("missing", "Queries with no rubric"),
    ("missing rejected", "Those, and queries whose rubric was rejected"),
    ("missing rejected draft", "Every query with no approved rubric"),
]
DEFAULT_QUERY_SELECTION = "missing"
METHOD_CHOICES = [
    ("framework", "From the framework"),
    ("free", "Without the framework (a baseline)"),
    ("generic", "One generic rubric for all (a baseline)"),
]
MAX_ANALYSTS = 3


class InstructionForm(forms.Form):
    text = build_prose_field("Instructions", rows=14, required=False)


class GenerationForm(ProjectBoundForm):
    """Selects queries and a setup. It starts with the last generation's, so that a full run repeats a trial run.

    `has_custom_settings` says whether any of the advanced settings starts with a value other than its default.
    """

    writer = ConnectionField("writer", label="Model")
    which = forms.ChoiceField(label="For", choices=QUERY_SELECTION_CHOICES)
    method = forms.ChoiceField(choices=METHOD_CHOICES)
    analysts = forms.IntegerField(min_value=1, max_value=MAX_ANALYSTS)
    refine = forms.BooleanField(label="Have the refiner fix what the auditor finds", required=False)

    def __init__(self, project: Project, data: FormData) -> None:
        default_setup = get_default_setup(project)
        last_config = get_last_config(project)
        super().__init__(project, data, initial={"which": DEFAULT_QUERY_SELECTION, **last_config.model_dump()})
        self.project = project
        self.has_custom_settings = last_config != Recipe()

        role_overrides = default_setup.role_overrides if default_setup else {}
        if role_overrides:
            self.has_custom_settings = True
        for role in ROLES:
            field = ConnectionField("writer", "The same model", label=f"Model for the {role}", required=False)
            field.queryset = project.connections.all()
            field.initial = role_overrides.get(role)
            self.fields[role] = field

    def get_queries(self) -> QuerySet[Query]:
        states = self._get_values()["which"].split()
        return get_queries_in_states(self.project, *states)

    def get_setup(self) -> GenerationSetup:
        values = self._get_values()
        role_overrides = {role: values[role] for role in ROLES}
        return build_setup(values["writer"], role_overrides, Recipe.model_validate(values))

    def _get_values(self) -> dict[str, Any]:
        """Return the submitted values, or the initial ones if the form is unbound."""
        if self.is_bound:
            return self.cleaned_data
        return {field.name: field.initial for field in self}
