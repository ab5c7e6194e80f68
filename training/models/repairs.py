"""Repairs of persistent failures, with their inputs and SFT samples."""

from django.db import models
from pydantic import TypeAdapter

from apter.judge import ItemVerdict
from rubrics.models import Rubric
from training.models.steps import Step
from workspace.models import Job

ITEM_VERDICTS_ADAPTER = TypeAdapter(list[ItemVerdict])
"""Reads a stored list of verdicts, one for each item of a rubric."""


class FailedRollout(models.Model):
    """A recent rollout that failed `criterion`, with the verdicts behind its reward. A repair may rewrite it."""

    step = models.ForeignKey(Step, models.CASCADE, related_name="failed_rollouts")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="+")
    criterion = models.CharField(max_length=200, blank=True)
    text = models.TextField(blank=True)
    verdicts = models.JSONField()


class Repair(models.Model):
    """An SFT phase that interrupts RL after a step. In a control run, `criteria` is empty."""

    step = models.OneToOneField(Step, models.CASCADE, related_name="repair")
    criteria = models.JSONField(default=list)
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    model_name = models.CharField(max_length=200, help_text="The model that generates the samples.")
    sft_sample_ids = models.JSONField(null=True, help_text="The samples to train on. Null until they are generated.")
    repaired_criteria = models.JSONField(default=list, help_text="The criteria that have an accepted sample.")


class SftSample(models.Model):
    """A candidate response for SFT. It is accepted if `rejection_reason` is empty, and stored either way.

    `original_text` is the failed response that it rewrites, and is null for rubric SFT and control samples.
    """

    step = models.ForeignKey(Step, models.CASCADE, related_name="sft_samples")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="+")
    criterion = models.CharField(max_length=200, blank=True)
    is_confirmed = models.BooleanField(default=False, help_text="A reviewer confirmed the failure.")
    original_text = models.TextField(null=True)  # noqa: DJ001
    original_verdicts = models.JSONField(default=list)
    text = models.TextField(blank=True)
    verdicts = models.JSONField(default=list)
    rejection_reason = models.TextField(blank=True)
