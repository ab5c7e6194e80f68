"""Fields, a widget and a base form that all apps share."""

from html import escape
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.safestring import SafeString, mark_safe

from apter.frameworks.criterion import MAX_DESCRIPTION_LENGTH
from workspace.models import Connection, Project
from workspace.selectors.connections import ConnectionPurpose, get_default_connection


class ProseField(forms.CharField):
    """A field for text of several lines."""

    def to_python(self, value: object) -> str:
        """Normalize line breaks. Browsers send CR LF, which would make an unchanged text compare as edited."""
        text = super().to_python(value) or ""
        return text.replace("\r\n", "\n")


def build_prose_field(
    label: str, rows: int = 2, max_length: int = MAX_DESCRIPTION_LENGTH, **options: Any
) -> ProseField:
    """Return a `ProseField` with a text area that is `rows` lines high. `options` are passed to the field."""
    return ProseField(label=label, widget=forms.Textarea({"rows": rows}), max_length=max_length, **options)


class LargeSelect(forms.Select):
    """A select for thousands of choices. Django's own renders a template for each choice, which takes seconds."""

    def render(
        self, name: str, value: object, attrs: dict[str, Any] | None = None, renderer: object = None
    ) -> SafeString:
        selected_value = "" if value is None else str(value)
        attributes = flatatt(self.build_attrs(self.attrs, attrs) | {"name": name})
        return mark_safe(f"<select{attributes}>{_render_options(self.choices, selected_value)}</select>")


def _render_options(choices: Any, selected_value: str) -> str:
    """Render `choices`, which are (value, label) pairs or (group label, list of pairs) groups, as HTML."""
    elements = []
    for value, label in choices:
        if isinstance(label, list):
            elements.append(f'<optgroup label="{escape(value)}">{_render_options(label, selected_value)}</optgroup>')
        else:
            selected_attribute = " selected" if value == selected_value else ""
            elements.append(f'<option value="{escape(value)}"{selected_attribute}>{escape(label)}</option>')
    return "".join(elements)


class ProjectBoundForm(forms.Form):
    """A form whose choices come from `project`, which is passed to each field that has a `bind` method."""

    def __init__(self, project: Project, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        for field in self.fields.values():
            if hasattr(field, "bind"):
                field.bind(project)


class ConnectionField(forms.ModelChoiceField):
    """A choice among a project's connections. If it is required, the default for `purpose` is preselected."""

    def __init__(self, purpose: ConnectionPurpose, empty_label: str | None = None, **options: Any) -> None:
        super().__init__(Connection.objects.none(), empty_label=empty_label, **options)
        self.purpose = purpose

    def bind(self, project: Project) -> None:
        self.queryset = project.connections.all()
        self.initial = get_default_connection(project, self.purpose) if self.required else None
