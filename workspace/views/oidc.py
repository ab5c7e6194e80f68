"""Signing in through the organisation's OpenID Connect provider. A new account still needs an invitation."""

from functools import cache
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_safe

from apter.errors import InvalidInputError
from apter.text import compute_digest
from workspace.actions.accounts import build_oidc_user, link_oidc_identity
from workspace.models import User
from workspace.selectors.members import get_valid_invitations
from workspace.views.accounts import LINK_KEY_SESSION_KEY, accept_invitation_and_sign_in
from workspace.web.middleware import event_logger

LOGIN_OPTIONS_SESSION_KEY = "oidc"
MAX_PARAMETER_LENGTH = 500


@require_safe
def start_oidc_login(request: HttpRequest) -> HttpResponse:
    """Redirect to the provider, and keep the parameters `invitation`, `next` and `link` in the session."""
    client = _get_oidc_client(**settings.OIDC)
    expected_link_key = request.session.pop(LINK_KEY_SESSION_KEY, None)
    request.session[LOGIN_OPTIONS_SESSION_KEY] = {
        "invitation": request.GET.get("invitation", "")[:MAX_PARAMETER_LENGTH],
        "next": request.GET.get("next", "")[:MAX_PARAMETER_LENGTH],
        "link": request.GET.get("link", "") == expected_link_key,
    }
    try:
        return client.authorize_redirect(request, settings.SITE_URL + reverse("oidc-return"))
    except OSError:
        return _reject_login(request, "The sign-in provider cannot be reached.")


@require_safe
def finish_oidc_login(request: HttpRequest) -> HttpResponse:
    """Handle the provider's callback: link the identity to the current user, accept an invitation, or sign in."""
    client = _get_oidc_client(**settings.OIDC)
    options = request.session.pop(LOGIN_OPTIONS_SESSION_KEY, {})
    try:
        claims = client.authorize_access_token(request)["userinfo"]
    except Exception as error:
        event_logger.warning("Signing in through the provider failed: %r", error)
        return _reject_login(request, "The provider did not sign you in. Try again.")
    oidc_identity = compute_digest(claims["iss"], claims["sub"], length=64)
    user = User.objects.filter(oidc_identity=oidc_identity).first()

    if options.get("link") and request.user.is_authenticated and user is None:
        link_oidc_identity(request.user, oidc_identity)
        messages.success(request, "You can now sign in through your organisation.")
        return redirect("home")
    if user and not user.is_active:
        return _reject_login(request, "Your account here is deactivated.")
    invitation = get_valid_invitations(options.get("invitation", "")).first()
    if invitation:
        preferred_username = claims.get("preferred_username") or claims.get("email") or ""
        user = user or build_oidc_user(oidc_identity, str(preferred_username))
        try:
            return accept_invitation_and_sign_in(request, invitation, user)
        except InvalidInputError as error:
            return _reject_login(request, str(error))
    if user is None:
        error_message = "You have no account here yet. Ask an admin for an invitation, and open its link."
        return _reject_login(request, error_message)

    login(request, user)
    next_path = options.get("next", "")
    is_local_path = next_path.startswith("/") and url_has_allowed_host_and_scheme(next_path, allowed_hosts=None)
    return redirect(next_path if is_local_path else "home")


def _reject_login(request: HttpRequest, error_message: str) -> HttpResponse:
    messages.error(request, error_message)
    return redirect("sign-in")


@cache
def _get_oidc_client(issuer: str, client_id: str, client_secret: str) -> Any:
    """Return the Authlib client for `issuer`, or raise `Http404` if no issuer is configured."""
    if not issuer:
        raise Http404
    # Imported here so that a site with no provider never loads Authlib.
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid profile email", "code_challenge_method": "S256", "default_timeout": 20},
    )
