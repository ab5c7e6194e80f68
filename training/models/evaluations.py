"""Evaluations of a model or a snapshot on the held-out queries."""

from django.db import models

from judging.models import Judge, Response
from training.models.runs import Snapshot
from workspace.models import Connection, Job, Project


class Evaluation(models.Model):
    """An evaluation of `connection` or `snapshot`, optionally paired with the model `base`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="evaluations")
    name = models.CharField(max_length=200)
    base_name = models.CharField(max_length=200, blank=True)
    connection = models.ForeignKey(Connection, models.SET_NULL, null=True, related_name="+")
    snapshot = models.ForeignKey(Snapshot, models.SET_NULL, null=True, related_name="evaluations")
    base = models.ForeignKey(Connection, models.SET_NULL, null=True, related_name="+")
    judge = models.ForeignKey(Judge, models.RESTRICT, related_name="+")
    sampling = models.JSONField()
    job = models.OneToOneField(Job, models.CASCADE, null=True, related_name="+")

    class Meta:
        ordering = ["-id"]


class EvaluationResult(models.Model):
    """The scores of one response. They use only the evaluation's judge, so that both models are measured alike."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="results")
    response = models.ForeignKey(Response, models.CASCADE, related_name="+")
    is_base = models.BooleanField()
    set_name = models.CharField(max_length=200)
    has_rubric = models.BooleanField()
    score = models.FloatField(null=True)
    criterion_scores = models.JSONField(default=dict, help_text="The score on each criterion's items.")
    reference_kind = models.CharField(max_length=10, blank=True, help_text="choice, maths, or empty if uncheckable.")
    is_correct = models.BooleanField(null=True)
