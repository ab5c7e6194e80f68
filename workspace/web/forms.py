"""Helpers for views that show a form."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting

from apter.errors import InvalidInputError


class FormRenderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


@contextmanager
def add_errors_to_form(form: BaseForm) -> Iterator[None]:
    """Turn an `InvalidInputError` in the block into an error of `form`, so that the user's input stays on the page."""
    try:
        yield
    except InvalidInputError as error:
        form.add_error(None, str(error))


def get_valid_filters(form: BaseForm) -> dict[str, Any]:
    """Return the values of the bound filter `form` that are set and valid. The form keeps the errors of the others."""
    form.is_valid()
    # `False` is tested by identity, because it equals 0, which is a value that is set.
    return {name: value for name, value in form.cleaned_data.items() if value not in (None, "") and value is not False}
