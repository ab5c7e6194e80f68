"""Agreement between a run's judge and the blind labels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from annotation.selectors.agreement import LabelSet, VerdictComparison, measure_overall_agreement
from apter.scoring import is_failure
from apter.stats.correction import AuditLabel, compute_rogan_gladen_estimate
from apter.stats.intervals import Interval, Rate
from apter.stats.means import compute_macro_mean
from rubrics.models import Item
from training.models import Run, StoredRollout

PHASE_COUNT = 6


class PhaseGap(NamedTuple):
    """The judge's pass rate minus the reviewers', on the random rollouts of a range of steps."""

    first_step: int
    last_step: int
    gap: Interval
    label_count: int


class JudgeTrust:
    """Compares the verdicts of a run's judge with the project's blind labels, except on `hidden_response_ids`."""

    def __init__(self, run: Run, hidden_response_ids: Sequence[int] = ()) -> None:
        self._run = run
        self._comparisons = LabelSet(run.project, hidden_response_ids).compare_with_judge(run.judge)
        self._comparisons_by_criterion = defaultdict[str, list[VerdictComparison]](list)
        for comparison in self._comparisons:
            self._comparisons_by_criterion[comparison.labeled_item.criterion].append(comparison)
        self.overall = measure_overall_agreement(self._comparisons)

    def is_trusted_on(self, criterion: str) -> bool | None:
        """Return whether the judge is trusted on `criterion`, or None if that is unknown.

        With too few labels, a criterion that rules check is trusted, and any other has the judge's overall status.
        """
        is_trusted = measure_overall_agreement(self._comparisons_by_criterion[criterion]).trusted
        if is_trusted is not None:
            return is_trusted
        if self.is_checked_by_rule(criterion):
            return True
        return self.overall.trusted

    def is_checked_by_rule(self, criterion: str) -> bool:
        """Return whether every item of `criterion` in the run has a rule, so that no model judges it."""
        return not self._run.judge.taxonomy_id and criterion not in self._model_judged_criteria

    def count_labels(self, criterion: str) -> int:
        return len(self._comparisons_by_criterion[criterion])

    def compute_corrected_rate(self, criterion: str, judged_rate: Rate) -> Interval | None:
        """Correct the failure rate `judged_rate` for the judge's error rates on `criterion`."""
        if not judged_rate.total:
            return None
        labels = [
            AuditLabel(
                comparison.pair.query,
                _is_judge_failure(comparison),
                _is_reviewer_failure(comparison),
                comparison.pair.weight,
            )
            for comparison in self._comparisons_by_criterion[criterion]
        ]
        return compute_rogan_gladen_estimate(judged_rate, labels)

    def compute_phase_gaps(self) -> list[PhaseGap]:
        """Split the run into `PHASE_COUNT` phases, and compute the gap of each phase that has labels."""
        step_count = self._run.config.steps
        steps_per_phase = math.ceil(step_count / PHASE_COUNT)
        random_rollouts = StoredRollout.objects.filter(step__run=self._run, kind=StoredRollout.Kind.RANDOM)
        step_by_response_id = dict(random_rollouts.values_list("response", "step__number"))

        differences_by_phase = defaultdict(list)
        for comparison in self._comparisons:
            response_id, _ = comparison.key
            if response_id in step_by_response_id:
                phase = (step_by_response_id[response_id] - 1) // steps_per_phase
                difference = int(_is_reviewer_failure(comparison)) - int(_is_judge_failure(comparison))
                differences_by_phase[phase].append(difference)

        gaps = []
        for phase, differences in sorted(differences_by_phase.items()):
            gap = compute_macro_mean([differences])
            if gap:
                # With few labels, the t interval is wider than a difference of two rates can be.
                gap = Interval(gap.value, max(gap.low, -1), min(gap.high, 1))
                first_step = phase * steps_per_phase + 1
                last_step = min(step_count, (phase + 1) * steps_per_phase)
                gaps.append(PhaseGap(first_step, last_step, gap, len(differences)))
        return gaps

    @cached_property
    def _model_judged_criteria(self) -> set[str]:
        items = Item.objects.filter(rubric__run_rubrics__run=self._run, item_version__rule__isnull=True)
        return set(items.order_by().values_list("criterion", flat=True).distinct())


def _is_judge_failure(comparison: VerdictComparison) -> bool:
    return is_failure(comparison.labeled_item.item_weight, comparison.pair.judge)


def _is_reviewer_failure(comparison: VerdictComparison) -> bool:
    return is_failure(comparison.labeled_item.item_weight, comparison.pair.reviewer)
