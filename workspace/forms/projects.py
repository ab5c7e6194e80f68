"""Forms for projects, their members, their API tokens and their audit trail."""

from django import forms
from django.http import QueryDict

from workspace.actions.projects import MAX_PROJECT_NAME_LENGTH
from workspace.models import Project, Role
from workspace.models.users import MAX_TOKEN_NAME_LENGTH


class ProjectForm(forms.Form):
    name = forms.CharField(label="Project name", max_length=MAX_PROJECT_NAME_LENGTH)


class ProjectSettingsForm(forms.ModelForm):
    local_only = forms.BooleanField(
        label="Forbid external model servers",
        required=False,
        help_text="The project's text is then sent only to local models and the operator's internal servers.",
    )
    archived = forms.BooleanField(
        label="Archive the project",
        required=False,
        help_text="Members can still read and export it, but nothing in it can change.",
    )

    class Meta:
        model = Project
        fields = ["name", "local_only", "archived"]


class AuditFilterForm(forms.Form):
    who = forms.CharField(label="User", required=False, widget=forms.SearchInput({"placeholder": "A username"}))
    reviews = forms.BooleanField(label="Include reviews", required=False)


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role, coerce=int, initial=Role.ANNOTATOR)


class TokenForm(forms.Form):
    """Creates an API token. It offers the roles up to `max_role`."""

    name = forms.CharField(label="Token name", max_length=MAX_TOKEN_NAME_LENGTH)

    def __init__(self, max_role: Role, data: QueryDict | None) -> None:
        super().__init__(data)
        choices = [(role.value, role.label) for role in Role if role <= max_role]
        self.fields["role"] = forms.TypedChoiceField(
            choices=choices, coerce=int, help_text="Training needs the admin role."
        )
