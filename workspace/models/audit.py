"""The audit trail."""

from django.db import models

from workspace.models.projects import Project
from workspace.models.users import User


class AuditEntry(models.Model):
    """A record that `user` performed `action`. An entry with no project is about the whole site."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="audit_entries")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=50)
    details = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)
