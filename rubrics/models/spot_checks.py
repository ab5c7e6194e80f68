"""Spot checks: approval of a batch of draft rubrics from a random sample."""

from django.db import models

from rubrics.models.versions import Rubric
from workspace.models import Project, User


class SpotCheck(models.Model):
    """A batch of draft rubrics, which can be approved if a random sample has few enough defects."""

    class State(models.TextChoices):
        OPEN = "open"
        APPROVED = "approved"
        CLOSED = "closed", "Closed without approval"

    project = models.ForeignKey(Project, models.CASCADE, related_name="spot_checks")
    max_defect_rate = models.FloatField(help_text="The highest defect rate that the bound may reach.")
    batch_size = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project"], condition=models.Q(state="open"), name="unique_open_spot_check")
        ]


class SpotCheckEntry(models.Model):
    """A rubric of the batch. `is_valid` is null until a reviewer has decided on a sampled rubric."""

    spot_check = models.ForeignKey(SpotCheck, models.CASCADE, related_name="entries")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="spot_check_entries")
    sampled = models.BooleanField()
    is_valid = models.BooleanField(null=True)
    reviewer = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
