"""Forms for creating an account, signing in and setting an email address."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm

from apter.errors import InvalidInputError
from workspace.actions.accounts import delete_login_attempts, record_login_attempt
from workspace.models import User
from workspace.web.requests import get_client_address


class AccountForm(UserCreationForm):
    """Creates an account. It asks for an email address only if the site sends email."""

    class Meta:
        model = User
        fields = ["username", "email"]
        help_texts = {
            "username": "Shown beside your reviews. Letters, digits and @ . + - _",
            "email": "Optional. For resetting your password.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = "At least 8 characters, and not a common password."
        self.fields["password2"].help_text = ""
        if not settings.SENDS_EMAIL:
            del self.fields["email"]


class EmailForm(forms.Form):
    email = forms.EmailField(
        label="Email address", required=False, max_length=254, help_text="For resetting your password."
    )
    password = forms.CharField(label="Your password", strip=False, widget=forms.PasswordInput)


class SignInForm(AuthenticationForm):
    """Django's login form, with a limit on failed attempts."""

    def clean(self) -> dict[str, Any]:
        assert self.request
        username = self.cleaned_data.get("username", "")
        try:
            attempts = record_login_attempt(username, get_client_address(self.request))
        except InvalidInputError as error:
            raise forms.ValidationError(str(error)) from None
        # A wrong password raises here, so that its attempt stays recorded.
        cleaned_data = super().clean()
        delete_login_attempts(attempts)
        return cleaned_data
