"""Sample sizes and defect rate bounds for spot checks."""

from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apter.stats.spot_check import compute_defect_rate_bound, compute_sample_size

LARGE_BATCH_SIZE = 10**7


@pytest.mark.parametrize(("allowed_defects", "expected"), [(0, 29), (1, 46), (2, 61)])
def test_sample_size_matches_known_values(allowed_defects, expected):
    assert compute_sample_size(allowed_defects, 0.1, LARGE_BATCH_SIZE) == expected


@pytest.mark.parametrize("batch_size", [0, 5])
def test_small_batch_is_sampled_entirely(batch_size):
    assert compute_sample_size(2, 0.1, batch_size) == batch_size


def test_bound_for_a_large_batch_matches_the_binomial_bound():
    assert compute_defect_rate_bound(0, 29, LARGE_BATCH_SIZE) == pytest.approx(1 - 0.05 ** (1 / 29), abs=1e-5)


def test_bound_for_a_census_is_the_exact_rate():
    assert compute_defect_rate_bound(3, 40, 40) == 3 / 40


def test_bound_for_an_empty_sample_is_one():
    assert compute_defect_rate_bound(0, 0, 40) == 1


@given(st.integers(40, 400), st.integers(0, 3))
def test_batch_above_the_limit_passes_with_probability_at_most_5_percent(batch_size, allowed_defects):
    sample_size = compute_sample_size(allowed_defects, 0.1, batch_size)
    defective_count = batch_size // 10 + 1
    passing_sample_count = sum(
        comb(defective_count, sampled_defects) * comb(batch_size - defective_count, sample_size - sampled_defects)
        for sampled_defects in range(allowed_defects + 1)
    )
    assert passing_sample_count / comb(batch_size, sample_size) <= 0.05 + 1e-9
