"""A project's runs, the rubric versions that they use, and their totals."""

from typing import Any, NamedTuple

from django.db.models import Avg, Count, Exists, F, Max, OuterRef, Q, QuerySet, Sum

from rubrics.models import Hold, Item
from rubrics.selectors.holds import build_defective_condition
from training.models import Repair, Run, RunRubric, Snapshot
from workspace.models import Project

CriterionRubricKey = tuple[str, int]
"""A criterion's ID and a rubric's ID, which together select the items of that rubric that test the criterion."""


class RolloutTotals(NamedTuple):
    rollout_count: int
    unscored_count: int
    truncated_count: int

    @property
    def is_mostly_truncated(self) -> bool:
        return 2 * self.truncated_count > self.rollout_count


class StepMeans(NamedTuple):
    """The mean reward and rollout length over consecutive steps, up to `last_step`."""

    last_step: int
    reward: float | None
    tokens: float


def get_runs(project: Project) -> QuerySet[Run]:
    """Return the project's runs, newest first, with their jobs, judges and releases."""
    return project.runs.select_related("job", "judge", "release").defer("release__snapshot")


def get_snapshots(project: Project) -> QuerySet[Snapshot]:
    return Snapshot.objects.filter(run__project=project)


def get_run_rubrics_by_query_key(run: Run, query_keys: set[str]) -> dict[str, RunRubric]:
    """Return the run's rubric for each of `query_keys`, omitting the keys that are not part of the run."""
    queries = run.project.queries.filter(key__in=query_keys)
    run_rubrics = run.run_rubrics.filter(rubric__query__in=queries).select_related("rubric__query")
    return {run_rubric.rubric.query.key: run_rubric for run_rubric in run_rubrics}


def get_defective_run_rubrics(run: Run) -> QuerySet[RunRubric]:
    """Return the run's rubrics that have an open defect or a defective item, or that were rejected after launch."""
    held_query_ids = Hold.objects.filter(query__project=run.project_id, released=False).values("query")
    defective_rubric_ids = _get_defective_items(run).values("rubric")
    return run.run_rubrics.filter(
        Q(rubric__query__in=held_query_ids) | Q(rubric__in=defective_rubric_ids) | Q(rubric__status="rejected")
    )


def get_valid_rubric_ids(run: Run) -> QuerySet[Any]:
    """Return a subquery of the IDs of the run's rubrics that are neither excluded nor defective."""
    included = run.run_rubrics.filter(excluded_at_step=None)
    return included.exclude(id__in=get_defective_run_rubrics(run)).values("rubric")


def get_excluded_query_keys(run: Run) -> list[str]:
    """Return the keys of the queries that a defect has removed from the run."""
    return list(run.run_rubrics.exclude(excluded_at_step=None).values_list("rubric__query__key", flat=True))


def get_defective_criterion_rubrics(run: Run) -> set[CriterionRubricKey]:
    """Return the criterion and rubric ID of each defective item in the run's rubrics."""
    items = _get_defective_items(run).filter(rubric__run_rubrics__run=run)
    return set(items.values_list("criterion", "rubric"))


def build_valid_item_filter() -> Q:
    """Build a filter for rows with `rubric` and `criterion` columns that excludes those backed by a defective item."""
    defective_items = Item.objects.filter(
        build_defective_condition(), rubric=OuterRef("rubric"), criterion=OuterRef("criterion")
    )
    return ~Q(Exists(defective_items))


def get_last_step_number(run: Run) -> int:
    """Return the number of the run's last recorded step, or 0 if it has none."""
    return run.steps.values_list("number", flat=True).last() or 0


def compute_rollout_totals(run: Run) -> RolloutTotals:
    """Sum the rollout counts of all the run's steps."""
    totals = run.steps.aggregate(**{field: Sum(field, default=0) for field in RolloutTotals._fields})
    return RolloutTotals(**totals)


def compute_step_means(run: Run, steps_per_group: int) -> list[StepMeans]:
    """Average the run's steps in consecutive groups of `steps_per_group`."""
    groups = run.steps.values(group_index=(F("number") - 1) / steps_per_group).order_by("group_index")
    rows = groups.annotate(last_step=Max("number"), reward=Avg("mean_reward"), tokens=Avg("mean_tokens"))
    return [StepMeans(row["last_step"], row["reward"], row["tokens"]) for row in rows]


def get_repairs(run: Run) -> QuerySet[Repair]:
    return Repair.objects.filter(step__run=run).select_related("step").defer("step__failure_counts")


def get_applied_repairs(run: Run) -> QuerySet[Repair]:
    """Return the run's repairs that trained on at least one criterion."""
    return get_repairs(run).exclude(repaired_criteria=[])


def get_repair_steps(run: Run) -> list[int]:
    return list(get_applied_repairs(run).values_list("step__number", flat=True))


def get_repairs_with_sample_counts(run: Run) -> QuerySet[Repair]:
    """Return the run's repairs, newest first, annotated with `generated_count` and `accepted_count` of samples."""
    repairs = get_repairs(run)
    return repairs.order_by("-step__number").annotate(
        generated_count=Count("step__sft_samples"),
        accepted_count=Count("step__sft_samples", filter=Q(step__sft_samples__rejection_reason="")),
    )


def _get_defective_items(run: Run) -> QuerySet[Item]:
    """Return the project's defective items. Only a query that has had a hold can have one, which narrows the scan."""
    ever_held_query_ids = Hold.objects.filter(query__project=run.project_id).values("query")
    return Item.objects.filter(build_defective_condition(), rubric__query__in=ever_held_query_ids)
