"""Reported defects in rubrics and in their items."""

from django.db import models

from annotation.models.labels import DefectLevel
from annotation.models.queue import Review
from criteria.models import Proposal
from judging.models import Response
from rubrics.models import Hold
from workspace.models import Job

RESOLUTION_JOB_KIND = "annotation.settle"
"""The job that closes a query's fixed defects. The project API returns this value."""


class Defect(models.Model):
    """A defect in one item if `hold.item_version` is set, and otherwise in the whole rubric."""

    hold = models.OneToOneField(Hold, models.CASCADE, related_name="defect")
    response = models.ForeignKey(Response, models.CASCADE, related_name="defects")
    reviewer = models.CharField(max_length=200)
    review = models.ForeignKey(Review, models.SET_NULL, null=True, related_name="defects")
    blind = models.BooleanField(default=False, help_text="Reported before the judge's verdict was revealed.")
    criterion = models.CharField(max_length=200, blank=True)
    proposal = models.ForeignKey(Proposal, models.SET_NULL, null=True, related_name="+")
    suggestion = models.TextField(blank=True, help_text="The suggested item text.")
    suggested_by_model = models.BooleanField(default=False)
    suggests_removal = models.BooleanField(default=False, help_text="The reviewer suggests removing the item.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+", help_text="The defect's latest job.")
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def level(self) -> DefectLevel:
        return DefectLevel.CRITERION if self.hold.item_version_id else DefectLevel.RUBRIC

    @property
    def has_active_job(self) -> bool:
        return self.job is not None and self.job.is_active

    @property
    def is_in_progress(self) -> bool:
        """Whether a job will change this defect. The row must come from `get_defects`, for `is_still_present`."""
        if self.hold.released:
            return False
        is_fixed = not self.is_still_present  # type: ignore[attr-defined]
        has_resolution_job = self.job is not None and self.job.kind == RESOLUTION_JOB_KIND
        return self.has_active_job or (is_fixed and not has_resolution_job)
