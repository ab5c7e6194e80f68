"""Judge versions that are built from reviewers' labels."""

from functools import cached_property

from django.db import models

from apter.review.judge_calibration import JudgeComparison
from judging.models import Judge
from workspace.models import Job, Project


class CandidateJudge(models.Model):
    """A request to calibrate `source_judge`. Its job sets `judge`, and the `metrics` against `baseline_judge`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="candidate_judges")
    source_judge = models.ForeignKey(Judge, models.CASCADE, related_name="+")
    baseline_judge = models.ForeignKey(
        Judge, models.CASCADE, related_name="+", help_text="The judge that the candidate would replace."
    )
    member_ids = models.JSONField(help_text="The IDs of the judges whose verdicts the candidate combines.")
    use_few_shot = models.BooleanField(default=False, help_text="The members have yet to get few-shot examples.")
    judge = models.OneToOneField(Judge, models.CASCADE, null=True, related_name="+")
    metrics = models.JSONField(null=True)
    job = models.OneToOneField(Job, models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    @cached_property
    def comparison(self) -> JudgeComparison | None:
        return JudgeComparison.model_validate(self.metrics) if self.metrics else None

    @property
    def is_recommended(self) -> bool:
        return self.comparison is not None and self.comparison.is_recommended
