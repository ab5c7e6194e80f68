"""Training runs, with their preflight checks, rubric versions and snapshots."""

import uuid
from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.db import models

from apter.training.config import RunConfig
from criteria.models import Release
from judging.models import Judge
from rubrics.models import Rubric
from workspace.models import Connection, Job, Project


class RunSetup(models.Model):
    """The models and settings that a preflight checks and a run uses."""

    policy = models.CharField(max_length=500)
    judge = models.ForeignKey(Judge, models.RESTRICT, related_name="+")
    repairer = models.ForeignKey(Connection, models.SET_NULL, null=True, related_name="+")
    settings = models.JSONField()

    class Meta:
        abstract = True

    @cached_property
    def config(self) -> RunConfig:
        return RunConfig.model_validate(self.settings)


class Run(RunSetup):
    """A training run. Its release, judge and rubric versions are fixed at launch."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    number = models.PositiveIntegerField()
    external_name = models.CharField(max_length=200, blank=True, help_text="Set if a user's own trainer drives it.")
    rollouts_per_step = models.PositiveIntegerField(
        default=1, help_text="For an external run, the number of rollouts that are grouped into one step."
    )
    uuid = models.UUIDField(default=uuid.uuid4, help_text="Names the checkpoint directory and uploaded parts.")
    release = models.ForeignKey(Release, models.RESTRICT, null=True, related_name="+")
    job = models.OneToOneField(Job, models.RESTRICT, related_name="run")
    token_hash = models.CharField(max_length=64, blank=True)
    pause_reason = models.TextField(blank=True, help_text="Set while a pause is pending.")
    last_unscored_step = models.PositiveIntegerField(
        default=0, help_text="The last step at which the run paused because the judge scored no rollout."
    )
    log = models.TextField(blank=True, help_text="The end of the trainer's output.")

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="unique_run_number")]

    @property
    def checkpoint_directory(self) -> Path:
        """The trainer's working directory on this machine."""
        return settings.DATA_DIR / "runs" / str(self.uuid)


class RunPreflight(RunSetup):
    """The check of a run's setup before launch. `findings` is null until the check has finished."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="preflights")
    job = models.OneToOneField(Job, models.CASCADE, null=True, related_name="+")
    findings = models.JSONField(null=True)
    rubric_ids = models.JSONField(default=list, help_text="The rubrics that passed the check.")
    run = models.OneToOneField(Run, models.CASCADE, null=True, related_name="preflight")

    @property
    def can_start(self) -> bool:
        return self.findings is not None and all(finding["level"] != "stop" for finding in self.findings)


class RunRubric(models.Model):
    """The rubric version that a run uses for one query."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="run_rubrics")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="run_rubrics")
    excluded_at_step = models.PositiveIntegerField(null=True, help_text="The first step that a defect excludes.")
    last_score = models.FloatField(null=True, help_text="The mean score of the query's latest scored rollouts.")


class Snapshot(models.Model):
    """The adapter, or the whole model, after a step. Its zip archive is in the default storage."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="snapshots")
    step = models.PositiveIntegerField()
    uuid = models.UUIDField(default=uuid.uuid4)
    size_bytes = models.PositiveBigIntegerField()

    class Meta:
        ordering = ["-step"]
        constraints = [models.UniqueConstraint(fields=["run", "step"], name="unique_snapshot_step")]

    def __str__(self) -> str:
        return f"Run {self.run.number} ({self.run.config.display_name}), step {self.step:,}"

    @property
    def storage_name(self) -> str:
        return f"snapshots/{self.uuid}.zip"
