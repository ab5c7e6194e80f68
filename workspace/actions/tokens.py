"""Issuing, revoking and authenticating API tokens."""

from django.db import transaction
from django.utils import timezone

from apter.errors import InvalidInputError
from workspace.actions.audit import record_audit_entry
from workspace.models import Project, Role, Token, User
from workspace.models.secrets import generate_token, hash_token
from workspace.selectors.permissions import get_user_role


@transaction.atomic
def issue_token(project: Project, name: str, role: int, *, actor: User) -> str:
    """Create a token that acts as `actor` in `project` with at most `role`. Return its secret, which is not stored."""
    if actor.token:
        raise InvalidInputError("A token cannot make another. Sign in, and make it on the project's API page.")
    if role > get_user_role(actor, project):
        raise InvalidInputError("A token cannot have a higher role than you have.")
    secret = generate_token()
    project.tokens.create(user=actor, name=name, role=role, token_hash=hash_token(secret))
    record_audit_entry(project, "token.issued", actor=actor, name=name, role=Role(role).label)
    return secret


@transaction.atomic
def revoke_token(token: Token, *, actor: User) -> None:
    """Delete `token`. This is allowed in an archived project."""
    record_audit_entry(token.project, "token.revoked", actor=actor, name=token.name, owner=token.user.username)
    token.delete()


def authenticate_token(secret: str) -> User | None:
    """Return the active user whose token has `secret`, with `user.token` set, and record the day of its use."""
    tokens = Token.objects.filter(token_hash=hash_token(secret), user__is_active=True)
    token = tokens.select_related("user").first()
    if token is None:
        return None
    today = timezone.localdate()
    if token.last_used_on != today:
        Token.objects.filter(id=token.id).update(last_used_on=today)
    token.user.token = token
    return token.user
