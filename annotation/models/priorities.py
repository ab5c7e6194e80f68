"""Derived tables that order the prioritized stream. A ranking job can rebuild both."""

from django.db import models

from judging.models import Response
from rubrics.models import ItemVersion
from workspace.models import Project


class LexicalOverlap(models.Model):
    """The weighted fraction of an item's terms in a response's best passage, best two passages, and whole text."""

    response = models.ForeignKey(Response, models.CASCADE, related_name="+", db_index=False)
    item_version = models.ForeignKey(ItemVersion, models.CASCADE, related_name="+")
    passage_overlap = models.FloatField()
    pair_overlap = models.FloatField()
    response_overlap = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["response", "item_version"], name="unique_lexical_overlap")]


class ReviewPriority(models.Model):
    """The priority of an unreviewed verdict. Only the highest priorities of each sub-domain are stored."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="review_priorities", db_index=False)
    response = models.ForeignKey(Response, models.CASCADE, related_name="+", db_index=False)
    item_version = models.ForeignKey(ItemVersion, models.CASCADE, related_name="+")
    subdomain = models.CharField(max_length=200, blank=True)
    priority = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["response", "item_version"], name="unique_review_priority")]
        indexes = [models.Index(fields=["project", "-priority"])]
