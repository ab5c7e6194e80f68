"""The form for adding and editing a model connection."""

from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from apter.errors import InvalidInputError
from workspace.actions.connections import normalize_base_url, validate_spending_cap
from workspace.models import Connection


def _build_bounded_field(model_field: "models.Field[Any, Any]", **options: Any) -> forms.Field | None:
    """Build the form field for `model_field`, with the bounds of its validators as the input's `min` and `max`."""
    for validator in model_field.validators:
        if isinstance(validator, MinValueValidator):
            options["min_value"] = validator.limit_value
        elif isinstance(validator, MaxValueValidator):
            options["max_value"] = validator.limit_value
    return model_field.formfield(**options)


class ConnectionForm(forms.ModelForm):
    """`save_connection` enforces the rules. The `clean_` methods call the same checks to show errors at their field."""

    class Meta:
        model = Connection
        formfield_callback = _build_bounded_field
        fields = [
            "model",
            "base_url",
            "api_key",
            "name",
            "version",
            "concurrency",
            "calls_per_minute",
            "tokens_per_minute",
            "input_token_price",
            "output_token_price",
            "cached_input_token_price",
            "spending_cap",
        ]
        labels = {
            "base_url": "Server URL",
            "api_key": "API key",
            "version": "Model revision",
            "concurrency": "Max concurrent requests",
            "calls_per_minute": "Requests per minute",
            "input_token_price": "Input price per 1M tokens",
            "output_token_price": "Output price per 1M tokens",
            "cached_input_token_price": "Cached input price per 1M tokens",
            "spending_cap": "Spending cap per job",
        }
        help_texts = {
            "model": "A Hugging Face name, the full path of a directory, or the model's name on the server.",
            "base_url": "An OpenAI-compatible server, such as http://127.0.0.1:8080/v1. If empty, it runs locally.",
            "api_key": "Never shown again. If empty, the saved key is kept unless the URL changes.",
            "name": "The display name in this project. Defaults to the model's name.",
            "version": "Change it when a server gets new weights under the same name, so that no verdict is reused.",
            "concurrency": "To the server, across all jobs and workers.",
            "input_token_price": "",
            "output_token_price": "",
            "cached_input_token_price": "Defaults to the input price.",
            "spending_cap": "A job or a run stops before it costs more.",
        }
        widgets = {"api_key": forms.PasswordInput({"autocomplete": "new-password"})}

    def clean_base_url(self) -> str:
        try:
            return normalize_base_url(self.cleaned_data["base_url"])
        except InvalidInputError as error:
            raise forms.ValidationError(str(error)) from None

    def clean_spending_cap(self) -> float | None:
        data = self.cleaned_data
        try:
            validate_spending_cap(data["spending_cap"], data.get("input_token_price"), data.get("output_token_price"))
        except InvalidInputError as error:
            raise forms.ValidationError(str(error)) from None
        return data["spending_cap"]
