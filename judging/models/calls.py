"""The log of judges' model calls, and the verdict cache that indexes it."""

from django.db import models

from workspace.models import Project


class JudgeCallLog(models.Model):
    """A model's calls on one response.

    `calls` is a list of [prompt suffix, raw reply]. A call's full prompt is `prompt_prefix` plus its suffix.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    prompt_prefix = models.TextField()
    calls = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)


class VerdictCacheEntry(models.Model):
    """A model's verdict on one item. `key` is a digest of the model, the mode and the texts that it read."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=32)
    call_log = models.ForeignKey(JudgeCallLog, models.CASCADE, related_name="+")
    call_index = models.PositiveSmallIntegerField()
    met = models.BooleanField(null=True)
    p = models.FloatField(null=True)
    reason = models.TextField(blank=True)
    quote = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["project", "key"])]
