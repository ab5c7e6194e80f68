"""Invitations and changes of membership.

In an archived project access can only be revoked: a member can be removed and an invitation withdrawn.
"""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apter.errors import InvalidInputError
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project
from workspace.models import Invitation, Membership, Project, Role, User
from workspace.models.secrets import generate_token, hash_token
from workspace.selectors.members import has_site_admin
from workspace.selectors.permissions import require_not_archived

INVITATION_LIFETIME = timedelta(days=7)


@transaction.atomic
def invite_first_admin() -> str | None:
    """Replace the invitation for the first site admin and return its token, or None if a site admin exists."""
    Invitation.objects.filter(project=None).delete()
    if has_site_admin():
        return None
    return _create_invitation(None, Role.ADMIN)


@transaction.atomic
def invite_member(project: Project, role: int, *, actor: User) -> str:
    """Create an invitation to join `project` with `role`, and return its token."""
    require_not_archived(project)
    record_audit_entry(project, "member.invited", actor=actor, role=role)
    return _create_invitation(project, role)


@transaction.atomic
def withdraw_invitation(project: Project, invitation: Invitation, *, actor: User) -> None:
    record_audit_entry(project, "invitation.withdrawn", actor=actor, role=invitation.role)
    invitation.delete()


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Consume `invitation`, save the possibly new `user` and grant its role. An existing role is never lowered."""
    project = invitation.project
    if project and project.archived:
        raise InvalidInputError("This project is archived, so nobody can join it.")
    # Of two concurrent requests with the same link, only one deletes the row.
    deleted_count, _ = Invitation.objects.filter(id=invitation.id).delete()
    if not deleted_count:
        raise InvalidInputError("This link has been used already.")
    if project is None:
        user.is_superuser = True
        user.is_staff = True
        user.save()
        return
    user.save()
    membership, _ = project.memberships.get_or_create(user=user, defaults={"role": invitation.role})
    membership.role = max(membership.role, invitation.role)
    membership.save()
    record_audit_entry(project, "member.joined", actor=user, role=membership.role)


@transaction.atomic
def change_member_role(membership: Membership, role: int, *, actor: User) -> None:
    """Set the role of `membership`, unless its project is archived or would be left with no admin."""
    require_not_archived(membership.project)
    lock_project(membership.project)
    if role != Role.ADMIN:
        _require_not_last_admin(membership)
    _record_role_change(membership, role, actor=actor)
    membership.role = role
    membership.save()


@transaction.atomic
def remove_member(membership: Membership, *, actor: User) -> None:
    """Delete `membership` and the member's tokens for the project, unless they are its last admin. Reviews are kept."""
    lock_project(membership.project)
    _require_not_last_admin(membership)
    _record_role_change(membership, None, actor=actor)
    membership.project.tokens.filter(user=membership.user).delete()
    membership.delete()


def _require_not_last_admin(membership: Membership) -> None:
    other_admins = membership.project.memberships.filter(role=Role.ADMIN).exclude(id=membership.id)
    if membership.role == Role.ADMIN and not other_admins.exists():
        raise InvalidInputError("A project keeps at least one admin. Make someone else an admin first.")


def _record_role_change(membership: Membership, new_role: int | None, *, actor: User) -> None:
    record_audit_entry(
        membership.project,
        "member.changed",
        actor=actor,
        member=membership.user.username,
        old=membership.role,
        new=new_role,
    )


def _create_invitation(project: Project | None, role: int) -> str:
    """Store an invitation, and return its token, of which only the hash is stored."""
    token = generate_token()
    expires_at = timezone.now() + INVITATION_LIFETIME
    Invitation.objects.create(token_hash=hash_token(token), project=project, role=role, expires_at=expires_at)
    return token
