"""Responses, and the blocks that hide their verdicts during a blind check."""

import random

from django.db import models

from rubrics.models import Query, Rubric
from workspace.models import User


def generate_sampling_key() -> float:
    """Return a uniform random number in (0, 1]. Audits sample rows in the order of this key."""
    return 1 - random.random()


class Response(models.Model):
    """One answer to a query: imported, sampled from a model, or stored from a training rollout."""

    query = models.ForeignKey(Query, models.CASCADE, related_name="responses", db_index=False)
    key = models.CharField(max_length=200, help_text="Its ID in case files.")
    model = models.CharField(max_length=200, blank=True)
    text = models.TextField(blank=True)
    rollout = models.BooleanField(default=False)
    cut_off = models.BooleanField(default=False)
    correct = models.BooleanField(null=True)
    checklist = models.ForeignKey(
        Rubric, models.SET_NULL, null=True, related_name="+", help_text="The modes last checked on it."
    )
    sampling_key = models.FloatField(
        default=generate_sampling_key, help_text="Random sort key for audits of whole rubrics."
    )
    extra = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["query", "key"], name="unique_response_key")]


class VerdictVisibilityBlock(models.Model):
    """Hides a response's verdicts from `user` or, if that is null, from all reviewers except `unblocked_users`."""

    response = models.ForeignKey(Response, models.CASCADE, related_name="+")
    reason = models.CharField(max_length=50, db_index=True)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    unblocked_users = models.ManyToManyField(User, related_name="removed_visibility_blocks")
