"""The table behind `workspace.aggregate_cache`."""

from django.db import models

from workspace.models.projects import Project


class AggregateCacheEntry(models.Model):
    """The last computed result of the aggregate `name` for `argument` in a large project. `value` is JSON."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=100)
    argument = models.CharField(max_length=200, blank=True)
    value = models.TextField()
    computed_at = models.DateTimeField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name", "argument"], name="unique_aggregate_cache_entry")
        ]
