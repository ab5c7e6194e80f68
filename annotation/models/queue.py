"""A project's review queue, its tasks, and each reviewer's review of a task."""

from typing import Literal

from django.db import models

from apter.review.queue import AUDIT_FRACTION
from judging.models import Response
from rubrics.models import ItemVersion, Rubric
from workspace.models import Membership, Project, User

MAX_GUIDELINES_LENGTH = 50_000
MAX_OVERLAP = 9
MAX_TOKEN_LENGTH = 64

Stage = Literal["blind", "revealed", "sighted", "dispute"]
"""What a review shows its reviewer. The project API returns these values.

blind: no verdicts. revealed: the judge's verdicts beside the reviewer's submitted blind ones.
sighted: the judge's verdicts from the start (non-blind review). dispute: the other reviewers' verdicts.
"""


class Stream(models.TextChoices):
    """How an item was selected for review. Case files and the project API contain these values."""

    CENSUS = "", "Imported"
    AUDIT = "audit", "Blind check"
    PRIORITIZED = "hunt", "Non-blind review"
    ADJUDICATION = "adjudication"


class ReviewQueue(models.Model):
    """A project's review settings and sampling state. Its row lock serializes task assignment."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    guidelines = models.TextField(blank=True)
    overlap = models.PositiveSmallIntegerField(default=1, help_text="The number of reviewers for each new task.")
    audit_percent = models.PositiveSmallIntegerField(default=round(100 * AUDIT_FRACTION))
    blind_rubrics = models.BooleanField(default=False, help_text="The audit samples responses, not single items.")
    audited_count = models.PositiveIntegerField(default=0, help_text="Items sampled for the audit stream.")
    prioritized_count = models.PositiveIntegerField(default=0, help_text="Items sampled for the prioritized stream.")
    ranking_digest = models.CharField(max_length=16, blank=True, help_text="A digest of the last ranking's inputs.")
    next_ranking_time = models.FloatField(default=0, help_text="The Unix time before which no ranking is queued.")


class Assignment(models.Model):
    """The sub-domains that a member reviews. A member without this row reviews all of them."""

    membership = models.OneToOneField(Membership, models.CASCADE, related_name="assignment")
    subdomains = models.JSONField(default=list)
    updated_at = models.DateTimeField(auto_now=True)


class Task(models.Model):
    """Some items of one response, to be reviewed by `overlap` reviewers."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks")
    response = models.ForeignKey(Response, models.CASCADE, related_name="tasks")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="+")
    item_versions = models.ManyToManyField(ItemVersion, related_name="tasks")
    stream = models.CharField(max_length=12, choices=Stream)
    subdomain = models.CharField(max_length=200, blank=True)
    inclusion = models.FloatField(null=True, help_text="The current probability of inclusion in the audit sample.")
    overlap = models.PositiveSmallIntegerField(default=1)
    is_open = models.BooleanField(default=True)

    class Meta:
        indexes = [models.Index(fields=["project", "is_open"])]

    @property
    def visibility_block_reason(self) -> str:
        """The `reason` of the `VerdictVisibilityBlock` rows that this task creates."""
        return f"task-{self.id}"


class Review(models.Model):
    """One reviewer's work on a task, from the lease to the submission."""

    class State(models.TextChoices):
        HELD = "held", "Not finished"
        DONE = "done"
        SKIPPED = "skipped"
        OUTSIDE = "outside", "Outside my expertise"

    task = models.ForeignKey(Task, models.CASCADE, related_name="reviews")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="reviews")
    state = models.CharField(max_length=10, choices=State, default=State.HELD)
    expires_at = models.DateTimeField()
    committed = models.BooleanField(default=False, help_text="The blind verdicts are submitted, and are final.")
    token = models.CharField(
        max_length=MAX_TOKEN_LENGTH, blank=True, help_text="The idempotency token of the last submission."
    )
    duration_seconds = models.FloatField(default=0)
    note = models.TextField(blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "reviewer"], name="unique_review")]

    @property
    def stage(self) -> Stage:
        if self.task.stream == Stream.AUDIT:
            return "revealed" if self.committed else "blind"
        return "dispute" if self.task.stream == Stream.ADJUDICATION else "sighted"
