"""Projects, and the roles that users have in them."""

from datetime import datetime

from django.db import models


class Role(models.IntegerChoices):
    """A member's role. Each role has all the permissions of the roles with lower values."""

    VIEWER = 1
    ANNOTATOR = 2
    EXPERT = 3
    ADMIN = 4


class Project(models.Model):
    """One framework of criteria with its rubrics, reviews and runs. It is the unit of access control."""

    slug = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=100)
    model_generated = models.BooleanField(default=False)
    local_only = models.BooleanField(default=False, help_text="Whether external model servers are forbidden.")
    archived = models.BooleanField(default=False, help_text="Whether the project is read-only.")
    is_large = models.BooleanField(default=False, help_text="Whether its aggregates are computed in the background.")
    default_connection_ids = models.JSONField(default=dict, help_text="The connection last chosen for each purpose.")
    created_at = models.DateTimeField(auto_now_add=True)

    aggregates_computed_at: datetime | None = None
    """When the oldest cached aggregate that was read through this instance was computed. Not stored."""
