"""Forms that mine, apply, edit and import the error taxonomy."""

from django import forms
from pydantic import ValidationError

from apter.errors import describe_validation_error
from apter.taxonomy import FailureMode
from apter.taxonomy.mining import HOLDOUT_FRACTION, MAX_TRACES
from apter.taxonomy.modes import MAX_DESCRIPTION_WORDS
from judging.actions.sampling import MAX_OUTPUT_TOKENS, MAX_RESPONSES_PER_QUERY
from judging.forms.fields import JudgeField
from judging.taxonomy.actions.mining import MIN_ANSWER_TOKENS, MiningConfig
from judging.taxonomy.actions.modes import MAX_DESCRIPTION_LENGTH, MAX_DETAILS_LENGTH, MAX_KEYWORD_LENGTH
from workspace.forms.fields import ConnectionField, ProjectBoundForm, build_prose_field


class MiningForm(ProjectBoundForm):
    miner = ConnectionField("writer", label="Model that names the errors", help_text="The stronger, the better.")
    max_traces = forms.IntegerField(
        label="Max traces to mine", initial=MiningConfig.max_traces, min_value=1, max_value=MAX_TRACES
    )
    policy = ConnectionField(
        "policy",
        "None: use the responses that are here",
        label="First sample answers from",
        required=False,
        help_text="On as many queries, of those whose reference is mathematics or a choice.",
    )
    per_query = forms.IntegerField(
        label="Answers per query", initial=MiningConfig.per_query, min_value=1, max_value=MAX_RESPONSES_PER_QUERY
    )
    max_tokens = forms.IntegerField(
        label="Max output tokens",
        initial=MiningConfig.max_tokens,
        min_value=MIN_ANSWER_TOKENS,
        max_value=MAX_OUTPUT_TOKENS,
    )
    use_holdout = forms.BooleanField(
        label=f"Hold out {HOLDOUT_FRACTION:.0%} of the queries, to test and prune it on", initial=True, required=False
    )
    discard_existing_modes = forms.BooleanField(label="Start from scratch, without the existing modes", required=False)

    def build_config(self) -> MiningConfig:
        policy = self.cleaned_data["policy"]
        return MiningConfig(
            miner_connection_id=self.cleaned_data["miner"].id,
            max_traces=self.cleaned_data["max_traces"],
            use_holdout=self.cleaned_data["use_holdout"],
            discard_existing_modes=self.cleaned_data["discard_existing_modes"],
            policy_connection_id=policy.id if policy else None,
            per_query=self.cleaned_data["per_query"],
            max_tokens=self.cleaned_data["max_tokens"],
        )


class ClassificationForm(ProjectBoundForm):
    judge = JudgeField()
    only_labelled = forms.BooleanField(label="Only responses that are known to be right or wrong", required=False)


class ModeForm(forms.Form):
    """Its fields are the keyword arguments of `save_mode`."""

    description = build_prose_field(
        "The error", max_length=MAX_DESCRIPTION_LENGTH, help_text=f"At most {MAX_DESCRIPTION_WORDS} words."
    )
    keyword = forms.CharField(
        max_length=MAX_KEYWORD_LENGTH, help_text="A broad topic. The mode is checked only on traces that involve it."
    )
    details = build_prose_field("How to verify it", rows=4, max_length=MAX_DETAILS_LENGTH, required=False)
    expected_fingerprint = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean(self) -> None:
        """Run the validators of `FailureMode` before `save_mode` does, to show an error beside its field."""
        if self.errors:
            return
        try:
            FailureMode.model_validate(self.cleaned_data)
        except ValidationError as error:
            field_name, message = describe_validation_error(error).split(": ", 1)
            self.add_error(field_name, message)


class TaxonomyFileForm(forms.Form):
    file = forms.FileField(
        label="A taxonomy file",
        help_text="It becomes the next version. The current one can be restored.",
        widget=forms.FileInput({"accept": ".json"}),
    )
