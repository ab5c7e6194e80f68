"""Changes to user accounts, and the throttling of login attempts."""

import re
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.utils import timezone

from apter.errors import InvalidInputError
from apter.text import compute_digest
from workspace.actions.audit import record_audit_entry
from workspace.models import LoginAttempt, User

ATTEMPT_WINDOW = timedelta(minutes=15)
MAX_ATTEMPTS = {"pair": 5, "name": 50, "address": 100}
"""The limits within `ATTEMPT_WINDOW` for a username from one address, for a username and for an address.

The limit for the pair is the lowest, so that guesses from one address do not lock the account's owner out.
"""
MAX_USERNAME_STEM_LENGTH = 140
ACCOUNT_CHANGES: dict[str, dict[str, object]] = {
    "closed": {"is_active": False},
    "reopened": {"is_active": True},
    "lost its tokens and linked sign-in": {"oidc_identity": None},
    "made a site admin": {"is_superuser": True},
    "no longer a site admin": {"is_superuser": False},
}
"""The field values that each change sets. The keys are data: forms post them, and audit entries store them."""


def record_login_attempt(username: str, address: str) -> list[LoginAttempt]:
    """Count an attempt for `username` from `address` and return its rows, or raise `InvalidInputError` past a limit.

    Call this before checking the password, so that concurrent guesses cannot exceed the limits.
    """
    keys = _build_attempt_keys(username, address)
    LoginAttempt.objects.filter(created_at__lt=timezone.now() - ATTEMPT_WINDOW).delete()
    attempts = LoginAttempt.objects.bulk_create(LoginAttempt(key=key) for key in keys.values())
    for scope, key in keys.items():
        if LoginAttempt.objects.filter(key=key).count() > MAX_ATTEMPTS[scope]:
            delete_login_attempts(attempts)
            raise InvalidInputError(f"There have been too many attempts. Wait {ATTEMPT_WINDOW.seconds // 60} minutes.")
    return attempts


def delete_login_attempts(attempts: list[LoginAttempt]) -> None:
    LoginAttempt.objects.filter(id__in=[attempt.id for attempt in attempts]).delete()


def record_password_reset(user: User, address: str) -> None:
    """Audit that `user` reset their password from `address`, and clear the failed attempts against their username."""
    keys = _build_attempt_keys(user.username, address)
    LoginAttempt.objects.filter(key__in=[keys["pair"], keys["name"]]).delete()
    _record_account_change(user, "its password was reset", actor=user)


def set_email_address(user: User, email: str) -> None:
    User.objects.filter(id=user.id).update(email=email)
    _record_account_change(user, "its email address was set", actor=user)


def link_oidc_identity(user: User, oidc_identity: str) -> None:
    User.objects.filter(id=user.id).update(oidc_identity=oidc_identity)
    _record_account_change(user, "linked to the sign-in provider", actor=user)


@transaction.atomic
def change_account(user: User, change: str, *, actor: User) -> None:
    """Apply `change`, a key of `ACCOUNT_CHANGES`, to the account of another `user`.

    A deactivated account cannot sign in or use its tokens. Its reviews and other data are kept.
    """
    if user == actor:
        raise InvalidInputError("Another site admin has to change your account.")
    if change not in ACCOUNT_CHANGES:
        raise InvalidInputError(f"Unknown account change: {change[:50]!r}.")
    field_values = ACCOUNT_CHANGES[change]
    User.objects.filter(id=user.id).update(**field_values)
    if "oidc_identity" in field_values:
        user.tokens.all().delete()
    _record_account_change(user, change, actor=actor)


def issue_password_reset(user: User, *, actor: User) -> str:
    """Return a one-time token with which `user` can set a new password."""
    record_audit_entry(None, "account.reset_link", actor=actor, name=user.username)
    return default_token_generator.make_token(user)


def build_oidc_user(oidc_identity: str, preferred_username: str) -> User:
    """Return an unsaved user with `oidc_identity` and no password.

    If `preferred_username` is taken, a number is appended: a matching name never grants access to an existing account.
    """
    stem = re.sub(r"[^\w.@+-]", "", preferred_username)[:MAX_USERNAME_STEM_LENGTH] or "member"
    username = stem
    suffix = 1
    while User.objects.filter(username__iexact=username).exists():
        suffix += 1
        username = f"{stem}-{suffix}"
    return User(username=username, oidc_identity=oidc_identity, password=make_password(None))


def _build_attempt_keys(username: str, address: str) -> dict[str, str]:
    """Return the `LoginAttempt.key` for each scope of `MAX_ATTEMPTS`."""
    normalized_username = username.casefold()
    return {
        "pair": compute_digest("pair", normalized_username, address),
        "name": compute_digest("name", normalized_username),
        "address": compute_digest("address", address),
    }


def _record_account_change(user: User, change: str, *, actor: User) -> None:
    record_audit_entry(None, "account.changed", actor=actor, name=user.username, change=change)
