"""Confidence intervals for clustered rates."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apter.stats.intervals import compute_rate, compute_wilson_interval


def test_wilson_interval_matches_known_bounds():
    interval = compute_wilson_interval(0.8, 10)
    assert interval.low == pytest.approx(0.4902, abs=1e-4)
    assert interval.high == pytest.approx(0.9433, abs=1e-4)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)).map(sorted), max_size=20))
def test_interval_contains_its_value_and_has_positive_width(groups):
    rate = compute_rate(groups)
    assert 0 <= rate.low <= rate.value <= rate.high <= 1
    assert rate.high > rate.low


def test_interval_covers_the_true_rate_when_queries_differ():
    rng = random.Random(0)
    true_rate = 0.3
    covered_count = 0
    for _ in range(500):
        query_probabilities = [rng.betavariate(0.6, 1.4) for _ in range(25)]
        hit_counts = [sum(rng.random() < probability for _ in range(8)) for probability in query_probabilities]
        rate = compute_rate((hit_count, 8) for hit_count in hit_counts)
        if rate.low <= true_rate <= rate.high:
            covered_count += 1
    assert covered_count >= 0.93 * 500


def test_identical_trials_of_one_query_count_as_one():
    assert compute_rate([(8, 8), (8, 8)]).low == compute_wilson_interval(1, 2).low
