"""The criteria framework: the draft tree, its history, its releases and proposed changes."""

from functools import cached_property

from django.db import models

from apter.frameworks.criterion import Criterion
from apter.frameworks.diff import Difference
from workspace.models import Project, User

CONTENT_FIELDS = ("name", "definition", "weight", "met_example", "unmet_example")
"""The fields of a node that an expert edits. A group uses only `name`."""


class Level(models.IntegerChoices):
    """The depth of a node. Levels 1 to 3 are groups, and a path may skip levels 2 and 3."""

    DOMAIN = 1
    SUBDOMAIN = 2, "Sub-domain"
    CAPABILITY = 3
    CRITERION = 4


class Node(models.Model):
    """A group or criterion of the draft. Nodes are retired, never deleted, so that a criterion ID is never reused."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="nodes")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    level = models.PositiveSmallIntegerField(choices=Level)
    position = models.PositiveIntegerField(default=0)
    code = models.CharField(max_length=200, blank=True, help_text="A criterion's ID.")
    name = models.CharField(max_length=200)
    definition = models.TextField(blank=True)
    weight = models.FloatField(default=1)
    met_example = models.TextField(blank=True)
    unmet_example = models.TextField(blank=True)
    retired = models.BooleanField(default=False)
    successors = models.ManyToManyField(
        "self", symmetrical=False, related_name="predecessors", help_text="What it was merged or split into."
    )
    model_generated = models.BooleanField(default=False, help_text="From a template, and not edited since.")
    revision = models.PositiveIntegerField(default=1)

    class Meta:
        ordering = ["position", "id"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "code"], condition=~models.Q(code=""), name="unique_criterion_code"
            )
        ]

    @property
    def is_criterion(self) -> bool:
        return self.level == Level.CRITERION

    @property
    def is_scope_required(self) -> bool:
        """Whether an edit must leave a `definition`. A criterion that was imported without one can stay without."""
        return self.is_criterion and (not self.id or bool(self.definition))


class ReservedId(models.Model):
    """A criterion ID that rubric items or failure modes use, and that a new criterion must not receive."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="reserved_ids")
    code = models.CharField(max_length=200)
    name = models.CharField(max_length=200, blank=True, help_text="Of the error taxonomy's mode that has this ID.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "code"], name="unique_reserved_code")]


class Release(models.Model):
    """An immutable copy of the draft's criteria."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="releases")
    number = models.PositiveIntegerField()
    note = models.TextField(blank=True)
    snapshot = models.JSONField()
    published_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    published_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="unique_release_number")]

    @cached_property
    def criteria(self) -> dict[str, Criterion]:
        """Return the criteria of `snapshot` by ID, in tree order."""
        return {fields["id"]: Criterion(**fields) for fields in self.snapshot}


class Change(models.Model):
    """An entry in a criterion's history. `old` is null for an addition, and `new` for a retirement."""

    node = models.ForeignKey(Node, models.CASCADE, related_name="changes")
    old = models.JSONField(null=True)
    new = models.JSONField(null=True)
    note = models.TextField(blank=True)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def difference(self) -> Difference:
        old_criterion = Criterion(**self.old) if self.old else None
        new_criterion = Criterion(**self.new) if self.new else None
        return Difference(old_criterion, new_criterion)


class Proposal(models.Model):
    """A suggested change to the framework, with the queries that prompted it."""

    class Kind(models.TextChoices):
        ADD = "add"
        REWORD = "reword"
        MERGE = "merge"
        RETIRE = "retire"

    class State(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        REJECTED = "rejected"

    project = models.ForeignKey(Project, models.CASCADE, related_name="proposals")
    kind = models.CharField(max_length=10, choices=Kind)
    criterion = models.ForeignKey(Node, models.CASCADE, null=True, related_name="proposals")
    target = models.ForeignKey(
        Node, models.CASCADE, null=True, related_name="+", help_text="The group to add to, or criterion to merge into."
    )
    name = models.CharField(max_length=200, blank=True)
    definition = models.TextField(blank=True)
    group = models.CharField(max_length=200, blank=True, help_text="A new group to add to, where there is no target.")
    mode = models.CharField(max_length=200, blank=True, help_text="The recurring error that it would penalise.")
    note = models.TextField()
    cases = models.JSONField(default=list, help_text="Each as a query's ID and text, and perhaps an item's text.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def proposed_content(self) -> dict[str, str]:
        """Return the name and definition after acceptance: the proposed ones, or else the criterion's current ones."""
        if not self.criterion:
            return {"name": self.name, "definition": self.definition}
        return {"name": self.name or self.criterion.name, "definition": self.definition or self.criterion.definition}

    @property
    def source(self) -> str:
        """Return the author's name, or the automatic process that created the proposal."""
        if self.author:
            return self.author.username
        return "A recurring error" if self.mode else "Repeated defects"
