"""Confidence intervals for means."""

from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apter.stats.means import compute_macro_mean

GROUP_LISTS = st.lists(st.lists(st.floats(-1, 1), min_size=1, max_size=9), min_size=1, max_size=4)


def test_mean_of_one_group_has_the_t_interval():
    interval = compute_macro_mean([[1, 2, 3, 4, 5, 6]])
    assert interval.value == pytest.approx(3.5, abs=0.02)
    assert interval.high == pytest.approx(5.463, abs=0.02)


@given(GROUP_LISTS)
def test_groups_have_equal_weight(groups):
    group_means = [sum(values) / len(values) for values in groups]
    assert compute_macro_mean(groups).value == pytest.approx(fmean(group_means))


@given(GROUP_LISTS)
def test_interval_has_positive_width(groups):
    interval = compute_macro_mean(groups)
    assert interval.low < interval.value
