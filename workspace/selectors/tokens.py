"""Queries for API tokens."""

from django.db.models import QuerySet

from workspace.models import Project, Role, Token, User
from workspace.selectors.permissions import get_user_role


def get_visible_tokens(user: User, project: Project) -> QuerySet[Token]:
    """Return the tokens of `project` that `user` can see and revoke: all for an admin, otherwise their own."""
    tokens = project.tokens.select_related("user").order_by("id")
    if get_user_role(user, project) == Role.ADMIN:
        return tokens
    return tokens.filter(user=user)
