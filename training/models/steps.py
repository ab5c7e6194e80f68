"""The steps of a run, with their batches, failure statistics and retained rollouts."""

from django.db import models

from judging.models import Response
from rubrics.models import Rubric
from training.models.runs import Run
from workspace.models import Job


class RolloutBatch(models.Model):
    """Rollouts that a trainer has submitted for scoring. It is deleted, with its job, after it has become a step.

    `rollouts`, `verdicts` and `results` are parallel lists. The last two are null until the batch is scored.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="batches")
    key = models.CharField(max_length=64)
    step = models.PositiveIntegerField(null=True, help_text="The step number that an external trainer specified.")
    is_counted = models.BooleanField(default=False, help_text="It is part of a step, and only its results remain.")
    rollouts = models.JSONField()
    verdicts = models.JSONField(null=True, help_text="For each rollout, the judge's verdict on each item.")
    results = models.JSONField(null=True)
    job = models.OneToOneField(Job, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="unique_batch_key")]


class Step(models.Model):
    """The totals of one training step."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    number = models.PositiveIntegerField()
    batch_key = models.CharField(max_length=200)
    mean_reward = models.FloatField(null=True)
    mean_tokens = models.FloatField()
    rollout_count = models.PositiveIntegerField()
    unscored_count = models.PositiveIntegerField()
    truncated_count = models.PositiveIntegerField()
    gated_criteria = models.JSONField(
        default=list, help_text="Persistent criteria that are not repaired because the judge is not trusted on them."
    )
    failure_counts = models.JSONField(help_text="Rows of criterion, rubric ID, failed rollouts, and all rollouts.")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="unique_step_number")]


class FailureStatisticsCache(models.Model):
    """A run's `FailureStatistics`, which can always be rebuilt from its steps and repairs."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    excluded_items_digest = models.CharField(
        max_length=16, help_text="A digest of the defective items that the statistics exclude."
    )
    statistics_json = models.TextField()


class StoredRollout(models.Model):
    """A rollout that is retained as a response: for a heat map cell, at random, or because its reward jumped."""

    class Kind(models.TextChoices):
        FAILED = "failed"
        PASSED = "passed"
        RANDOM = "random", "Drawn at random"
        JUMP = "jump", "Its reward jumped"

    step = models.ForeignKey(Step, models.CASCADE, related_name="stored_rollouts")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    criterion = models.CharField(max_length=200, blank=True)
    response = models.ForeignKey(Response, models.CASCADE, related_name="+")
