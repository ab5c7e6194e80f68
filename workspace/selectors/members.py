"""Queries for users, memberships and invitations."""

from django.db.models import QuerySet
from django.utils import timezone

from workspace.models import Invitation, Membership, Project, User
from workspace.models.secrets import hash_token


def has_site_admin() -> bool:
    return User.objects.filter(is_superuser=True).exists()


def get_memberships(project: Project) -> QuerySet[Membership]:
    """Return the memberships of `project` with their users, by username."""
    return project.memberships.select_related("user").order_by("user__username")


def get_open_invitations(project: Project) -> QuerySet[Invitation]:
    """Return the invitations to `project` that have not expired."""
    return project.invitations.filter(expires_at__gt=timezone.now())


def get_valid_invitations(token: str) -> QuerySet[Invitation]:
    """Return the unexpired invitation with `token`, if any. The first admin's is invalid once a site admin exists."""
    invitations = Invitation.objects.filter(token_hash=hash_token(token), expires_at__gt=timezone.now())
    if has_site_admin():
        return invitations.exclude(project=None)
    return invitations
