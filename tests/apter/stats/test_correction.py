"""Correcting a rate for the judge's errors."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apter.stats.correction import AuditLabel, compute_corrected_rate, compute_rogan_gladen_estimate
from apter.stats.intervals import compute_rate

TOLERANCE = 1e-9


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.booleans())), st.integers(1, 99), st.integers(0, 99))
def test_corrected_interval_contains_its_value_and_has_positive_width(labels, met_count, unmet_count):
    interval = compute_corrected_rate({True: met_count, False: unmet_count}, [AuditLabel(*label) for label in labels])
    assert interval.low - TOLERANCE <= interval.value <= interval.high + TOLERANCE
    assert 0 <= interval.low < interval.high <= 1


def test_corrected_interval_covers_the_true_rate_with_a_lenient_judge():
    rng = random.Random(0)
    true_labels = [rng.random() < 0.4 for _ in range(2_000)]
    true_rate = true_labels.count(True) / len(true_labels)
    population = [AuditLabel(index // 10, met or rng.random() < 0.5, met) for index, met in enumerate(true_labels)]
    verdict_counts = Counter(label.judge for label in population)
    intervals = [compute_corrected_rate(verdict_counts, rng.sample(population, 30)) for _ in range(400)]
    covering_intervals = [interval for interval in intervals if interval.low <= true_rate <= interval.high]
    assert len(covering_intervals) >= 0.93 * 400


@pytest.mark.parametrize("true_rate", [0, 0.3, 0.9])
def test_rogan_gladen_interval_covers_the_rate_of_another_population(true_rate):
    rng = random.Random(0)
    # The judge is 90% accurate on both classes. The labeled population's rate is 0.7.
    true_labels = [True] * 70 + [False] * 30
    judged_probability = 0.1 + 0.8 * true_rate
    narrow_covering_count = 0
    for _ in range(100):
        labels = [
            AuditLabel(index, met if rng.random() < 0.9 else not met, met) for index, met in enumerate(true_labels)
        ]
        judged_rate = compute_rate((int(rng.random() < judged_probability), 1) for _ in range(200))
        interval = compute_rogan_gladen_estimate(judged_rate, labels)
        if interval.low <= true_rate <= interval.high and interval.high - interval.low < 0.45:
            narrow_covering_count += 1
    assert narrow_covering_count >= 93
