"""Stored judge configurations."""

from functools import cached_property

from django.db import models

from apter.text import format_count
from workspace.models import Connection, Project


class Judge(models.Model):
    """An immutable judge configuration: one model in one mode, or a combination of other judges.

    A judge imported from a case file has verdicts but no model, so it cannot run.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="judges")
    name = models.CharField(max_length=220)
    connection = models.ForeignKey(Connection, models.SET_NULL, null=True, related_name="judges")
    model = models.CharField(max_length=500, blank=True)
    base_url = models.CharField(max_length=500, blank=True)
    revision = models.TextField(blank=True, help_text="The model's revision when the judge was created.")
    mode = models.CharField(max_length=10, blank=True, help_text="A model's mode, or cascade, panel or fitted.")
    member_ids = models.JSONField(default=list)
    confidence = models.FloatField(null=True, help_text="Below this, a cascade asks its stronger judge.")
    calibration = models.JSONField(default=dict, help_text="The weights that a calibrated judge gives its members.")
    guidance = models.JSONField(default=dict, help_text="Few-shot examples and reviewer notes, by criterion.")
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="+", help_text="The judge that this one was derived from."
    )
    tuned_on = models.JSONField(default=list, help_text="The response ID and item version ID of each tuning label.")
    taxonomy = models.ForeignKey(
        "Taxonomy", models.CASCADE, null=True, related_name="judges", help_text="Applied by its only member."
    )
    classified_at = models.DateTimeField(null=True, help_text="When it last classified responses.")
    is_active = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="unique_judge_name")]

    @cached_property
    def members(self) -> list["Judge"]:
        """The judges that this one combines, in the order of `member_ids`."""
        judges_by_id = Judge.objects.select_related("connection").in_bulk(self.member_ids)
        return [judges_by_id[member_id] for member_id in self.member_ids]

    @property
    def is_plain(self) -> bool:
        """Whether the model and the mode are its whole configuration."""
        return not (self.member_ids or self.guidance)

    @cached_property
    def tuning_keys(self) -> set[tuple[int, int]]:
        """The (response ID, item version ID) of each label that tuned it. These labels never test it."""
        return {(response_id, item_version_id) for response_id, item_version_id in self.tuned_on}

    @property
    def lineage_name(self) -> str:
        """The name of its earliest ancestor."""
        return self.parent.lineage_name if self.parent else self.name

    @property
    def can_run(self) -> bool:
        """Whether every connection that it uses still has the same model, URL and revision."""
        if self.member_ids:
            return all(member.can_run for member in self.members)
        connection = self.connection
        if connection is None or connection.model != self.model or connection.base_url != self.base_url:
            return False
        return self.revision in ("", connection.spec.capabilities.revision)

    @property
    def description(self) -> str:
        """Its configuration as one phrase, for the judge list and a run's record."""
        names = [member.name for member in self.members]
        if self.taxonomy_id:
            return f"{names[0]}, looking for the errors of the taxonomy in two stages"
        if self.confidence:
            return f"{names[0]}, then {names[1]} where that is under {self.confidence:.0%} sure"
        if self.calibration:
            return f"{', '.join(names)}, calibrated on {format_count(len(self.tuned_on), 'label')}"
        if names:
            return f"The majority of {', '.join(names)}"
        if not self.model:
            return "From a case file"
        if self.guidance:
            return f"{self.model}, {self.mode} mode, with few-shot examples from reviewers"
        return f"{self.model}, {self.mode} mode"
