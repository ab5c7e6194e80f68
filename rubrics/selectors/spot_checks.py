"""Reads of which rubrics a spot check can cover, and of its progress."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from apter.stats.spot_check import compute_defect_rate_bound
from criteria.selectors.framework import get_released_criteria
from rubrics.models import GenerationTask, Query, Rubric, SpotCheck, SpotCheckEntry
from rubrics.selectors.items import get_stale_items
from rubrics.selectors.queries import get_queries_in_states
from workspace.models import Job, Project


@dataclass(frozen=True)
class SpotCheckStatus:
    spot_check: SpotCheck
    sample_size: int
    reviewed_count: int
    defect_count: int

    @property
    def defect_rate_bound(self) -> float:
        """Return the upper confidence bound on the batch's defect rate, from the rubrics reviewed so far."""
        return compute_defect_rate_bound(self.defect_count, self.reviewed_count, self.spot_check.batch_size)

    @property
    def can_pass(self) -> bool:
        """Return whether the spot check passes if the rest of the sample has no defect."""
        best_bound = compute_defect_rate_bound(self.defect_count, self.sample_size, self.spot_check.batch_size)
        return best_bound <= self.spot_check.max_defect_rate

    @property
    def has_passed(self) -> bool:
        return self.reviewed_count == self.sample_size and self.can_pass


def get_spot_check_status(spot_check: SpotCheck) -> SpotCheckStatus:
    counts = spot_check.entries.filter(sampled=True).aggregate(
        sample_size=Count("id"),
        reviewed_count=Count("is_valid"),
        defect_count=Count("id", filter=Q(is_valid=False)),
    )
    return SpotCheckStatus(spot_check, **counts)


def get_eligible_rubrics(project: Project) -> QuerySet[Rubric]:
    """Return the draft rubrics that a spot check can approve.

    A draft is excluded if it has warnings or stale items, was made from a note, or is being replaced by a job.
    """
    draft_ids = get_queries_in_states(project, "draft").values("rubric")
    stale_ids = get_stale_items(project, get_released_criteria(project)).values("rubric")
    pending_tasks = GenerationTask.objects.filter(
        generation__job__state__in=Job.ACTIVE, finished=False, replaces__isnull=False
    )
    drafts = Rubric.objects.filter(id__in=draft_ids, warnings=[], note="")
    return drafts.exclude(id__in=stale_ids).exclude(id__in=pending_tasks.values("replaces"))


def get_unreviewed_entries(spot_check: SpotCheck) -> QuerySet[SpotCheckEntry]:
    return spot_check.entries.filter(sampled=True, is_valid=None).select_related("rubric").order_by("id")


def get_next_unreviewed_entry(spot_check: SpotCheck, query: Query) -> SpotCheckEntry | None:
    """Return the first unreviewed sample entry after the entry of `query`, wrapping around at the end."""
    other_entries = get_unreviewed_entries(spot_check).exclude(rubric__query=query)
    current_entry_id = spot_check.entries.filter(rubric__query=query).values("id")[:1]
    return other_entries.filter(id__gt=current_entry_id).first() or other_entries.first()


def find_open_spot_check(query: Query) -> SpotCheck | None:
    """Return the open spot check whose sample contains a rubric of `query`, if there is one."""
    open_spot_checks = SpotCheck.objects.filter(project=query.project_id, state=SpotCheck.State.OPEN)
    return open_spot_checks.filter(entries__sampled=True, entries__rubric__query=query).first()
