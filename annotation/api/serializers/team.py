"""Bodies for the review settings and the reviewers."""

from typing import Any

from rest_framework import serializers

from annotation.models import ReviewQueue
from annotation.models.queue import MAX_GUIDELINES_LENGTH, MAX_OVERLAP
from annotation.selectors.team import ReviewerStatistics
from workspace.rest.serializers import RateSerializer, StrictSerializer, TextField

MAX_ASSIGNED_SUBDOMAINS = 1_000


class ReviewSettingsSerializer(StrictSerializer[ReviewQueue]):
    guidelines = TextField(MAX_GUIDELINES_LENGTH, allow_blank=True, help_text="Markdown, for the reviewers.")
    overlap = serializers.IntegerField(min_value=1, max_value=MAX_OVERLAP, help_text="Reviewers for each task.")
    audit_percent = serializers.IntegerField(
        min_value=0, max_value=100, help_text="Blind checks, as a percentage of the items reviewed."
    )
    blind_rubrics = serializers.BooleanField(help_text="A blind check covers a response's whole rubric.")


class SubdomainsSerializer(StrictSerializer[None]):
    subdomains = serializers.ListField(
        child=TextField(allow_blank=True, trim_whitespace=False),
        allow_null=True,
        max_length=MAX_ASSIGNED_SUBDOMAINS,
        help_text="Null means all sub-domains.",
    )


class ReviewerStatisticsSerializer(serializers.Serializer[ReviewerStatistics]):
    username = serializers.CharField()
    reviews = serializers.IntegerField(source="review_count")
    passed_on = serializers.IntegerField(source="skip_count", help_text="Skipped tasks.")
    items = serializers.IntegerField(source="item_count")
    pace = serializers.FloatField(
        source="median_seconds_per_item", allow_null=True, help_text="The median number of seconds per item."
    )
    agreement = RateSerializer()


class TeamSerializer(serializers.Serializer[dict[str, Any]]):
    progress = serializers.DictField(child=serializers.IntegerField())
    reviewers = ReviewerStatisticsSerializer(many=True)
