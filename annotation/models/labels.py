"""Reviewers' verdicts."""

from django.db import models

from annotation.models.queue import Review, Stream
from judging.models import Response
from rubrics.models import ItemVersion


class DefectLevel(models.TextChoices):
    """Where a reviewer locates an error. The first two are stored on a `Label`, and the last two as a `Defect`."""

    ANSWER = "answer"
    JUDGE = "judge"
    RUBRIC = "rubric"
    CRITERION = "criterion"


class Label(models.Model):
    """One reviewer's verdict on one item of one response. An imported label has no `review`.

    A reviewer has at most one label for each stream, so a non-blind label never replaces a blind one.
    """

    response = models.ForeignKey(Response, models.CASCADE, related_name="labels", db_index=False)
    item_version = models.ForeignKey(ItemVersion, models.CASCADE, related_name="labels")
    reviewer = models.CharField(max_length=200)
    review = models.ForeignKey(Review, models.CASCADE, null=True, related_name="labels")
    met = models.BooleanField(null=True)
    defect = models.CharField(max_length=10, blank=True, choices=DefectLevel, help_text="Answer or judge.")
    reason = models.TextField(blank=True)
    stream = models.CharField(max_length=12, blank=True, choices=Stream)
    inclusion = models.FloatField(null=True, help_text="The probability of inclusion in the audit sample.")
    extra = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["response", "item_version", "reviewer", "stream"], name="unique_label")
        ]
