"""The rule for a persistent deficiency, and the effect of a repair."""

import random

import pytest

from apter.deficiency import CriterionStatistics, Observation, PersistenceRule

SMALL_WINDOW_RULE = PersistenceRule(window_size=2)
ROLLOUT_COUNT = 4


def build_statistics(*steps):
    """Build one criterion's statistics. Each of `steps` lists the number of failed rollouts of each of its queries."""
    statistics = CriterionStatistics()
    for step_index, failed_counts in enumerate(steps):
        observations = [
            Observation(10 * step_index + query_index, failed_count, ROLLOUT_COUNT)
            for query_index, failed_count in enumerate(failed_counts)
        ]
        statistics.add_observations(0, observations, SMALL_WINDOW_RULE)
    return statistics


def simulate_max_failing_windows(rng):
    """Return the longest run of failing windows in 300 queries whose mean failure rate is 0.3."""
    statistics = CriterionStatistics()
    max_window_count = 0
    for rubric_id in range(300):
        failure_probability = rng.betavariate(0.6, 1.4)
        failed_count = sum(rng.random() < failure_probability for _ in range(8))
        statistics.add_observations(0, [Observation(rubric_id, failed_count, 8)], PersistenceRule())
        max_window_count = max(max_window_count, statistics.failing_window_count)
    return max_window_count


@pytest.mark.parametrize(("step_count", "expected"), [(1, 0), (2, 1), (3, 1), (4, 2), (5, 2), (6, 3)])
def test_window_accumulates_observations_across_steps(step_count, expected):
    steps = [[4]] * step_count
    assert build_statistics(*steps).failing_window_count == expected


def test_passing_window_resets_the_failing_window_count():
    assert build_statistics([4, 0], [2, 2], [1, 2], [4, 4]).failing_window_count == 1


def test_criterion_with_30_percent_failures_is_rarely_persistent():
    rng = random.Random(0)
    max_window_counts = [simulate_max_failing_windows(rng) for _ in range(200)]
    persistent_counts = [window_count for window_count in max_window_counts if window_count >= 3]
    assert len(persistent_counts) <= 4


@pytest.mark.parametrize(("failed_counts", "expected"), [([], None), ([0], None), ([0] * 9, True), ([4, 4], False)])
def test_repair_helped_if_failure_rate_fell_significantly(failed_counts, expected):
    statistics = build_statistics([4, 4], [4, 3], [4, 4])
    statistics.record_repair(3)
    for rubric_id, failed_count in enumerate(failed_counts):
        statistics.add_observations(1, [Observation(rubric_id, failed_count, ROLLOUT_COUNT)], SMALL_WINDOW_RULE)
    assert statistics.repair_helped is expected
