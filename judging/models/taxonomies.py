"""Tables of the error taxonomy. Its logic is in `judging.taxonomy`."""

from functools import cached_property

from django.db import models

import apter.taxonomy
from judging.models.responses import Response
from workspace.models import Project, User


class Taxonomy(models.Model):
    """One version of a project's error taxonomy. Only `approved` changes after it is created."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="taxonomies")
    number = models.PositiveIntegerField()
    content_json = models.JSONField()
    note = models.TextField(help_text="The change that created this version.")
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    approved = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="unique_taxonomy_number")]

    @cached_property
    def content(self) -> apter.taxonomy.Taxonomy:
        return apter.taxonomy.Taxonomy.model_validate(self.content_json)

    @cached_property
    def modes(self) -> dict[str, apter.taxonomy.FailureMode]:
        """All of its failure modes, enabled or not, by ID."""
        return {mode.id: mode for mode in self.content.modes}


class Diagnosis(models.Model):
    """The cached diagnosis of a wrong trace. `result` is a serialized `apter.taxonomy.mining.Diagnosis`."""

    response = models.ForeignKey(Response, models.CASCADE, related_name="diagnoses")
    key = models.CharField(max_length=32, help_text="A digest of the model and its inputs.")
    result = models.JSONField()


class ModeReport(models.Model):
    """A reviewer's report that a mode is defective. No run starts on the taxonomy while a report is open."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="mode_reports")
    response = models.ForeignKey(Response, models.CASCADE, related_name="+")
    mode = models.CharField(max_length=200, blank=True, help_text="Empty for the whole taxonomy.")
    note = models.TextField()
    reviewer = models.CharField(max_length=200)
    is_open = models.BooleanField(default=True)
