"""Each judge's verdicts, and the one verdict per response and item that scores use."""

from django.db import models

from judging.models.judges import Judge
from judging.models.responses import Response, generate_sampling_key
from rubrics.models import ItemVersion


class Verdict(models.Model):
    """One judge's verdict on one item of one response. `met` is null if it is unscored."""

    response = models.ForeignKey(Response, models.CASCADE, related_name="verdicts", db_index=False)
    item_version = models.ForeignKey(ItemVersion, models.CASCADE, related_name="verdicts")
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="verdicts")
    met = models.BooleanField(null=True)
    p = models.FloatField(null=True)
    reason = models.TextField(blank=True)
    quote = models.TextField(blank=True)
    has_member_disagreement = models.BooleanField(
        default=False, help_text="The members of its cascade or panel disagree."
    )
    cache_key = models.CharField(max_length=32, blank=True, help_text="The key of its verdict cache entry.")
    extra = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["response", "item_version", "judge"], name="unique_verdict")]
        indexes = [models.Index(fields=["judge"], condition=models.Q(met=None), name="unscored_verdicts")]


class EffectiveVerdict(models.Model):
    """The verdict that scores use: `reviewer_verdict` if it is set, else `verdict`, from the last judge to score it."""

    response = models.ForeignKey(Response, models.CASCADE, related_name="effective_verdicts", db_index=False)
    item_version = models.ForeignKey(ItemVersion, models.CASCADE, related_name="effective_verdicts")
    verdict = models.ForeignKey(Verdict, models.CASCADE, null=True, related_name="+")
    reviewer_verdict = models.BooleanField(null=True)
    disputed = models.BooleanField(default=False, help_text="Reviewers differ, and nobody has adjudicated.")
    sampling_key = models.FloatField(
        default=generate_sampling_key, db_index=True, help_text="Random sort key for audits."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["response", "item_version"], name="unique_effective_verdict")]
