"""Previews of how a rubric scores a pasted answer."""

from django.db import models

from judging.models.judges import Judge
from rubrics.models import Rubric
from workspace.models import Job


class RubricPreview(models.Model):
    """A pasted answer, judged to see how a rubric behaves. It is not a response, and no statistic includes it.

    `item_verdicts` is null until the job has finished, and then has one `ItemVerdict` dict per item of the rubric.
    """

    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="previews")
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="+")
    text = models.TextField(blank=True)
    item_verdicts = models.JSONField(null=True)
    job = models.OneToOneField(Job, models.CASCADE, null=True, related_name="+")
