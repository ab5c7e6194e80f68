"""Memberships of projects, and the invitations that create them."""

from django.db import models

from workspace.models.projects import Project, Role
from workspace.models.users import User


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="unique_membership")]


class Invitation(models.Model):
    """A one-time link for joining `project`. An invitation with no project creates the first site admin."""

    token_hash = models.CharField(max_length=64, unique=True)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role)
    expires_at = models.DateTimeField()
