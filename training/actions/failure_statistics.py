"""The cache of a run's failure statistics, which saves each step and page from reading all steps."""

from collections.abc import Sequence

from django.db import transaction

from apter.deficiency import FailureStatistics, Observation
from apter.text import compute_digest
from training.actions.locking import lock_run
from training.models import FailureStatisticsCache, Repair, Run, Step
from training.selectors.deficiencies import Deficiency, rank_deficiencies
from training.selectors.judge_trust import JudgeTrust
from training.selectors.runs import CriterionRubricKey, get_defective_criterion_rubrics

FailureCountRow = tuple[str, int, int, int]
"""A row of `Step.failure_counts`: criterion, rubric ID, failed rollouts, and all rollouts."""


def load_failure_statistics(run: Run) -> FailureStatistics:
    """Return the run's cached statistics. Rebuild the cache if it is missing, or if the defective items changed."""
    return _load_or_rebuild(run, get_defective_criterion_rubrics(run))


def load_deficiencies(run: Run, hidden_response_ids: Sequence[int] = ()) -> list[Deficiency]:
    """Rank the run's criteria by its cached statistics, without using labels on `hidden_response_ids`."""
    return rank_deficiencies(run, load_failure_statistics(run), JudgeTrust(run, hidden_response_ids))


def record_step_statistics(run: Run, step: Step) -> FailureStatistics:
    """Save `step`, add it to the run's statistics, and return those. The caller must hold the run's lock."""
    defective_keys = get_defective_criterion_rubrics(run)
    # Loaded before the step is saved, because a rebuild would otherwise count the step twice.
    statistics = _load_or_rebuild(run, defective_keys)
    step.save()
    _add_step_counts(statistics, run, step.number, step.failure_counts, defective_keys)
    _update_cache(run, statistics)
    return statistics


def record_repair_statistics(run: Run, repair: Repair) -> None:
    """Save `repair` and add it to the run's statistics. The caller must hold the run's lock."""
    statistics = load_failure_statistics(run)
    repair.save()
    statistics.record_repair(repair.step.number, repair.repaired_criteria)
    _update_cache(run, statistics)


def delete_steps_from(run: Run, first_step: int) -> None:
    """Delete step `first_step` and all later ones, with their repairs and samples, and invalidate the cache."""
    deleted_count, _ = run.steps.filter(number__gte=first_step).only("id").delete()
    if deleted_count:
        invalidate_failure_statistics(run)


def invalidate_failure_statistics(run: Run) -> None:
    FailureStatisticsCache.objects.filter(run=run).delete()


def _load_or_rebuild(run: Run, defective_keys: set[CriterionRubricKey]) -> FailureStatistics:
    """Return the statistics that exclude `defective_keys`, from the cache or else from all steps and repairs."""
    digest = compute_digest(sorted(defective_keys))
    cache_entry = FailureStatisticsCache.objects.filter(run=run, excluded_items_digest=digest).first()
    if cache_entry:
        return FailureStatistics.model_validate_json(cache_entry.statistics_json)
    with transaction.atomic():
        lock_run(run)
        statistics = FailureStatistics()
        repairs = Repair.objects.filter(step__run=run)
        repaired_criteria_by_step = dict(repairs.values_list("step__number", "repaired_criteria"))
        for step_number, failure_counts in run.steps.values_list("number", "failure_counts").iterator():
            _add_step_counts(statistics, run, step_number, failure_counts, defective_keys)
            statistics.record_repair(step_number, repaired_criteria_by_step.get(step_number, []))
        FailureStatisticsCache.objects.update_or_create(
            run=run, defaults={"excluded_items_digest": digest, "statistics_json": statistics.model_dump_json()}
        )
    return statistics


def _add_step_counts(
    statistics: FailureStatistics,
    run: Run,
    step_number: int,
    failure_counts: list[FailureCountRow],
    defective_keys: set[CriterionRubricKey],
) -> None:
    """Add one observation to `statistics` for each row of `failure_counts` that is not in `defective_keys`."""
    observations = (
        (criterion, Observation(rubric_id, failed_count, rollout_count))
        for criterion, rubric_id, failed_count, rollout_count in failure_counts
        if (criterion, rubric_id) not in defective_keys
    )
    statistics.add_observations(run.config.get_column_index(step_number), observations, run.config.persistence)


def _update_cache(run: Run, statistics: FailureStatistics) -> None:
    FailureStatisticsCache.objects.filter(run=run).update(statistics_json=statistics.model_dump_json())
