"""Queries, the versions of their rubrics, rubric items, and holds on defective ones."""

from django.db import models

from apter import cases
from criteria.models import Release
from workspace.models import Project, User


class Query(models.Model):
    """A prompt that models respond to. `rubric` is its current rubric version."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="queries")
    key = models.CharField(max_length=200, help_text="Its ID in case files.")
    prompt = models.JSONField()
    text = models.TextField(help_text="The user's last message, for lists and search.")
    reference = models.TextField(blank=True)
    split = models.CharField(max_length=10, default="train")
    extra = models.JSONField(default=dict)
    rubric = models.OneToOneField("Rubric", models.SET_NULL, null=True, related_name="current_for")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="unique_query_key")]


class Rubric(models.Model):
    """One version of a query's rubric. Its items never change; only its approval does.

    A checklist is not a version and has no `number`: it holds the failure modes that were checked on a response.
    """

    class Status(models.TextChoices):
        DRAFT = "draft", "Needs approval"
        APPROVED = "approved"
        REJECTED = "rejected"

    class Origin(models.TextChoices):
        IMPORTED = "imported"
        GENERATED = "generated", "Model-generated"
        LINKED = "linked", "Linked to criteria by a model"
        REFRESHED = "refreshed", "Updated to the release by a model"
        EDITED = "edited"
        CHECKLIST = "checklist"

    query = models.ForeignKey(Query, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField(null=True, help_text="A checklist has none.")
    origin = models.CharField(max_length=10, choices=Origin)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    note = models.TextField(blank=True, help_text="Why this version was made.")
    findings = models.JSONField(default=list, help_text="What the auditor found.")
    warnings = models.JSONField(default=list, help_text="What the automatic checks found in its text.")
    release = models.ForeignKey(
        Release, models.SET_NULL, null=True, related_name="+", help_text="The latest one that it is known to fit."
    )
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT, db_index=True)
    status_note = models.TextField(blank=True)
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    spot_check = models.ForeignKey(
        "SpotCheck",
        models.SET_NULL,
        null=True,
        related_name="approved_rubrics",
        help_text="Set if it was approved unread.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["query", "number"], name="unique_rubric_number")]

    @property
    def is_checklist(self) -> bool:
        return self.origin == self.Origin.CHECKLIST


class ItemVersion(models.Model):
    """The key, text and rule of an item, which verdicts refer to. Rubric versions share it while these are equal."""

    query = models.ForeignKey(Query, models.CASCADE, related_name="item_versions", db_index=False)
    digest = models.CharField(max_length=16)
    key = models.CharField(max_length=200, help_text="The item's ID in case files.")
    text = models.TextField()
    rule = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["query", "digest"], name="unique_item_version_digest")]


class ItemManager(models.Manager["Item"]):
    def get_queryset(self) -> models.QuerySet["Item"]:
        return super().get_queryset().select_related("item_version")


class Item(models.Model):
    """An item version in one rubric, with its weight and the ID of its criterion."""

    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="items")
    item_version = models.ForeignKey(ItemVersion, models.CASCADE, related_name="items")
    weight = models.FloatField()
    criterion = models.CharField(max_length=200, blank=True)
    extra = models.JSONField(default=dict)

    objects = ItemManager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["criterion"])]

    def to_case_item(self) -> cases.Item:
        fields = {
            "id": self.item_version.key,
            "text": self.item_version.text,
            "rule": self.item_version.rule,
            "weight": self.weight,
            "criterion": self.criterion,
        }
        return cases.Item.model_validate(self.extra | fields)


class Hold(models.Model):
    """Excludes a query from training while `item_version`, or the whole rubric if that is null, has an open defect.

    Unless the hold is dismissed, verdicts on the defective items never count against a model, even after its release.
    """

    query = models.ForeignKey(Query, models.CASCADE, related_name="holds")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="holds")
    item_version = models.ForeignKey(ItemVersion, models.CASCADE, null=True, related_name="holds")
    note = models.TextField()
    follow_up_job_kind = models.CharField(max_length=50, help_text="The kind of job to run when the rubric changes.")
    resolved_by = models.ForeignKey(
        Rubric, models.SET_NULL, null=True, related_name="+", help_text="The version that resolves a whole-rubric hold."
    )
    released = models.BooleanField(default=False)
    dismissed = models.BooleanField(default=False)
