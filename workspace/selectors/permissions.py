"""Roles, and the permission checks that pages, the API and actions share."""

from django.core.exceptions import PermissionDenied

from workspace.models import Project, Role, User


def get_user_role(user: User, project: Project) -> Role:
    """Return the role of `user`, who must be a site admin or a member of `project`. An API token may lower it."""
    role = Role.ADMIN if user.is_superuser else project.memberships.get(user=user).role
    if user.token:
        role = min(role, user.token.role)
    return Role(role)


def require_role(role: int, minimum_role: int) -> None:
    if role < minimum_role:
        raise PermissionDenied(f"This needs the {Role(minimum_role).label.lower()} role in this project.")


def require_site_admin(user: User) -> None:
    """Raise `PermissionDenied` unless `user` is a site admin. An API token never qualifies."""
    if user.token or not user.is_superuser:
        raise PermissionDenied("Only a site admin can do this.")


def require_not_archived(project: Project) -> None:
    if project.archived:
        raise PermissionDenied("This project is archived, so nothing in it can be changed.")
