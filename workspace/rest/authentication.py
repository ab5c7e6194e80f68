"""Identifies the caller of an API route, by a project token or a browser session."""

from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from workspace.actions.tokens import authenticate_token
from workspace.models import User


def get_bearer_token(request: Request) -> str:
    """Return the secret in the `Authorization: Bearer` header, or an empty string if there is none."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret if scheme.lower() == "bearer" else ""


class ProjectTokenAuthentication(authentication.BaseAuthentication):
    """Accepts a member's API token. A request with any other `Authorization` header never falls back to a session."""

    def authenticate(self, request: Request) -> tuple[User, None] | None:
        if "Authorization" not in request.headers:
            return None
        user = authenticate_token(get_bearer_token(request))
        if user is None:
            raise AuthenticationFailed
        return user, None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BrowserSessionAuthentication(authentication.SessionAuthentication):
    """Accepts a signed-in browser that sends its CSRF token."""

    def enforce_csrf(self, request: Request) -> None:
        # Checked on Django's request, so that the JSON body is not parsed before the caller's role is known.
        super().enforce_csrf(request._request)  # type: ignore[arg-type]
