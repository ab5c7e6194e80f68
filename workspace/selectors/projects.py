"""Queries for projects."""

from django.db.models import QuerySet

from workspace.models import Project, User


def get_user_projects(user: User) -> QuerySet[Project]:
    """Return the projects that `user` can open, by name. An API token limits them to the token's project."""
    projects = Project.objects.order_by("name")
    if user.token:
        projects = projects.filter(id=user.token.project_id)
    if user.is_superuser:
        return projects
    return projects.filter(memberships__user=user)


def find_project(name: str) -> Project | None:
    """Return the project whose name (ignoring case) or slug is `name`."""
    name = name.strip()
    return Project.objects.filter(name__iexact=name).first() or Project.objects.filter(slug=name).first()
