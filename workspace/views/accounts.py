"""Pages for joining, signing in and managing one's own account."""

from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, views
from django.contrib.auth.forms import PasswordResetForm, SetPasswordForm
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.http import require_http_methods

from apter.errors import InvalidInputError
from workspace.actions.accounts import record_login_attempt, record_password_reset, set_email_address
from workspace.actions.members import accept_invitation
from workspace.forms.accounts import AccountForm, EmailForm, SignInForm
from workspace.models import Invitation, User
from workspace.models.secrets import generate_token
from workspace.selectors.members import get_valid_invitations
from workspace.web.forms import add_errors_to_form
from workspace.web.requests import get_client_address, get_post_data

LINK_KEY_SESSION_KEY = "link_key"


class SignInView(views.LoginView):
    template_name = "workspace/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs, is_oidc_enabled=_is_oidc_enabled())


class AccountView(SuccessMessageMixin, views.PasswordChangeView):
    """Lets a user change their password, set their email address and link their account to the OIDC provider."""

    template_name = "workspace/account.html"
    success_url = reverse_lazy("home")
    success_message = "Your password is changed."

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        link_key = None
        if _is_oidc_enabled():
            # Like a CSRF token, the key proves that a request to link an identity came from this page.
            link_key = self.request.session.setdefault(LINK_KEY_SESSION_KEY, generate_token())
        email_form = None
        if settings.SENDS_EMAIL:
            email_form = EmailForm(initial={"email": cast(User, self.request.user).email})
        return super().get_context_data(**kwargs, link_key=link_key, email_form=email_form)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Handle the email form if it was submitted, or else the password form."""
        if "email" not in request.POST:
            return super().post(request, *args, **kwargs)
        user = cast(User, request.user)
        form = EmailForm(request.POST)
        if form.is_valid() and user.check_password(form.cleaned_data["password"]):
            set_email_address(user, form.cleaned_data["email"])
            messages.success(request, "Your email address is saved.")
        else:
            messages.error(request, "Not saved. Enter a valid email address and your password.")
        return redirect("account")


class SetPasswordView(SuccessMessageMixin, views.PasswordResetConfirmView):
    """The page behind a password reset link."""

    template_name = "workspace/set_password.html"
    success_url = reverse_lazy("home")
    success_message = "Your password is set."
    post_reset_login = True

    def form_valid(self, form: "SetPasswordForm[User]") -> HttpResponse:
        record_password_reset(form.user, get_client_address(self.request))
        return super().form_valid(form)


class ForgotPasswordView(views.PasswordResetView):
    """Sends a password reset link by email. Requests are throttled like login attempts."""

    template_name = "workspace/forgot_password.html"
    email_template_name = "workspace/reset_mail.txt"
    subject_template_name = "workspace/reset_subject.txt"
    success_url = reverse_lazy("sign-in")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs, sends_email=settings.SENDS_EMAIL)

    def form_valid(self, form: PasswordResetForm) -> HttpResponse:
        self.extra_email_context = {"site_url": settings.SITE_URL}
        with add_errors_to_form(form):
            if not settings.SENDS_EMAIL:
                raise InvalidInputError("This site sends no email.")
            record_login_attempt(form.cleaned_data["email"], get_client_address(self.request))
            messages.success(self.request, "If an account has that address, a link has been sent to it.")
            return super().form_valid(form)
        return self.form_invalid(form)


@require_http_methods(["GET", "POST"])
def join_by_invitation(request: HttpRequest, token: str) -> HttpResponse:
    """Show the invitation with `token`, and accept it as the signed-in user or with a new account."""
    invitation = get_valid_invitations(token).first()
    if invitation is None:
        return render(request, "workspace/invalid_invitation.html", status=404)
    form = AccountForm(get_post_data(request))
    if request.method == "POST":
        with add_errors_to_form(form):
            if isinstance(request.user, User):
                return accept_invitation_and_sign_in(request, invitation, request.user)
            if form.is_valid():
                return accept_invitation_and_sign_in(request, invitation, form.save(commit=False))
    context = {"form": form, "invitation": invitation, "token": token, "is_oidc_enabled": _is_oidc_enabled()}
    return render(request, "workspace/join.html", context)


def accept_invitation_and_sign_in(request: HttpRequest, invitation: Invitation, user: User) -> HttpResponse:
    """Accept `invitation` as `user`, sign them in and redirect to the invitation's project."""
    accept_invitation(invitation, user)
    login(request, user)
    messages.success(request, f"Welcome, {user.username}.")
    if invitation.project:
        return redirect("overview", invitation.project.slug)
    return redirect("home")


def _is_oidc_enabled() -> bool:
    return bool(settings.OIDC["issuer"])
