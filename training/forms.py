"""The forms that launch a run and start an evaluation."""

from typing import Any, NamedTuple, cast

from django import forms
from pydantic import ValidationError

from apter.errors import describe_validation_error
from apter.training.config import CHOICE_LABELS, RunConfig
from judging.actions.sampling import MAX_OUTPUT_TOKENS, MAX_RESPONSES_PER_QUERY, MAX_TEMPERATURE, SamplingConfig
from judging.forms.fields import JudgeField
from training.actions.evaluations import DEFAULT_OUTPUT_TOKENS, MIN_OUTPUT_TOKENS, SPLIT_CHOICES
from training.models import Snapshot
from training.selectors.model_choices import get_evaluation_subjects, get_trainable_connections, select_default_policy
from workspace.forms.fields import ConnectionField, ProjectBoundForm
from workspace.models import Connection, Project

ADVANCED_SETTING_GROUPS = {
    "Reinforcement learning": (
        "algorithm",
        "queries_per_step",
        "num_generations",
        "max_completion_length",
        "temperature",
        "learning_rate",
        "num_iterations",
        "length_penalty",
    ),
    "Deficiencies and repair": (
        "window_size",
        "failure_threshold",
        "consecutive_windows",
        "repair_interval",
        "repair_samples",
    ),
    "Supervised training": ("sft_epochs", "sft_batch_size", "sft_learning_rate", "sft_min_score", "rubric_in_thought"),
    "Weights and machine": (
        "lora_rank",
        "process_count",
        "per_device_batch_size",
        "use_vllm",
        "seed",
        "snapshot_interval",
    ),
}
SETTING_NAMES = ("method", "reward", "steps", *(name for names in ADVANCED_SETTING_GROUPS.values() for name in names))
"""The `RunConfig` fields that the launch form has, in order."""

SMALLEST_POSITIVE_VALUE = 1e-12
"""The form's inclusive minimum for a setting that must be greater than 0."""


class FieldGroup(NamedTuple):
    title: str
    fields: list[forms.BoundField]


class LaunchForm(ProjectBoundForm):
    """Chooses the models of a run, and overrides settings of `preset`. A valid form has the result in `config`."""

    policy = ConnectionField("policy", label="Model to train")
    judge = JudgeField()
    repairer = ConnectionField("repairer", label="Model that writes the repairs", help_text="Only Ada-IFT uses it.")

    def __init__(self, project: Project, data: Any, preset: RunConfig) -> None:
        super().__init__(project, data)
        self._preset = preset
        self.fields["repairer"].required = False
        self._set_policy_choices(project)
        schemas = RunConfig.model_json_schema()["properties"]
        for name in SETTING_NAMES:
            self.fields[name] = _build_setting_field(schemas[name], initial=getattr(preset, name))

    @property
    def advanced_groups(self) -> list[FieldGroup]:
        return [FieldGroup(title, [self[name] for name in names]) for title, names in ADVANCED_SETTING_GROUPS.items()]

    def clean(self) -> None:
        """Build `config`, which validates the combination of settings. An empty field has the preset's value."""
        settings = self._preset.model_dump()
        for name in SETTING_NAMES:
            if self.cleaned_data.get(name) not in (None, ""):
                settings[name] = self.cleaned_data[name]
        try:
            self.config = RunConfig.model_validate(settings)
        except ValidationError as error:
            self.add_error(None, describe_validation_error(error))

    def _set_policy_choices(self, project: Project) -> None:
        """Limit the policy field to the trainable models of `project`."""
        field = cast(ConnectionField, self.fields["policy"])
        field.queryset = get_trainable_connections(project)
        field.initial = select_default_policy(project, preferred=field.initial)
        field.help_text = "One that was added under Models with no server URL, since training needs its weights."
        error_message = f"Choose a model. {field.help_text}"
        field.error_messages["invalid_choice"] = error_message
        field.error_messages["required"] = error_message


class SubjectField(forms.ChoiceField):
    """Chooses one of a project's snapshots, as `snapshot-ID`, or one of its models, as the ID alone."""

    def bind(self, project: Project) -> None:
        self._subjects_by_key = get_evaluation_subjects(project)
        self.choices = [(key, str(subject)) for key, subject in self._subjects_by_key.items()]

    def clean(self, value: Any) -> Snapshot | Connection:
        return self._subjects_by_key[super().clean(value)]


class EvaluationForm(ProjectBoundForm):
    subject = SubjectField(label="Model or snapshot")
    base = ConnectionField("policy", "A snapshot's own base model, or none", label="Compare with", required=False)
    judge = JudgeField()
    split = forms.ChoiceField(label="Queries", required=False, choices=SPLIT_CHOICES)
    max_tokens = forms.IntegerField(
        label="Max output tokens",
        min_value=MIN_OUTPUT_TOKENS,
        max_value=MAX_OUTPUT_TOKENS,
        initial=DEFAULT_OUTPUT_TOKENS,
    )
    per_query = forms.IntegerField(label="Answers per query", min_value=1, max_value=MAX_RESPONSES_PER_QUERY, initial=1)
    temperature = forms.FloatField(
        min_value=0, max_value=MAX_TEMPERATURE, initial=0, help_text="Above 0 for several answers."
    )

    def build_sampling_config(self) -> SamplingConfig:
        return SamplingConfig(
            per_query=self.cleaned_data["per_query"],
            max_tokens=self.cleaned_data["max_tokens"],
            temperature=self.cleaned_data["temperature"],
            split=self.cleaned_data["split"],
        )


def _build_setting_field(schema: dict[str, Any], initial: Any) -> forms.Field:
    """Build an optional form field with the type, label and bounds in the JSON `schema` of a `RunConfig` field."""
    options = {
        "label": schema["title"],
        "help_text": schema.get("description", ""),
        "initial": initial,
        "required": False,
    }
    if "enum" in schema:
        # A control is launched from the run that it is compared with.
        choices = [(value, CHOICE_LABELS[value]) for value in schema["enum"] if value != "control"]
        return forms.ChoiceField(choices=choices, **options)
    if schema["type"] == "boolean":
        options["initial"] = str(initial).lower()
        return forms.ChoiceField(choices=[("true", "Yes"), ("false", "No")], **options)
    field_class = forms.IntegerField if schema["type"] == "integer" else forms.FloatField
    return field_class(min_value=schema.get("minimum", SMALLEST_POSITIVE_VALUE), max_value=schema["maximum"], **options)
