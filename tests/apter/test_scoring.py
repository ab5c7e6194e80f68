"""The rubric score."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apter.scoring import compute_mean_score, is_failure, score

VERDICT_LISTS = st.lists(st.tuples(st.integers(-10, 10).filter(bool), st.booleans()), min_size=1, max_size=12)


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ([(3, True), (1, False)], 0.75),
        ([(2, False), (-5, True)], -2.5),
        ([(2, True), (-5, False)], 1),
        ([(-1, True), (-3, False)], 0.75),
        ([(3, True), (1, None)], None),
        ([], None),
    ],
)
def test_score_matches_known_values(verdicts, expected):
    assert score(verdicts) == expected


@given(VERDICT_LISTS)
def test_score_is_at_most_one(verdicts):
    assert score(verdicts) <= 1


@given(VERDICT_LISTS)
def test_score_is_one_if_and_only_if_no_item_fails(verdicts):
    has_no_failure = not any(is_failure(weight, met) for weight, met in verdicts)
    assert (score(verdicts) == 1) == has_no_failure


@given(VERDICT_LISTS)
def test_fixing_a_failure_increases_the_score(verdicts):
    (weight, _), *other_verdicts = verdicts
    passing_verdict = (weight, weight > 0)
    failing_verdict = (weight, weight < 0)
    assert score([passing_verdict, *other_verdicts]) > score([failing_verdict, *other_verdicts])


@pytest.mark.parametrize("weight", [1, -1])
def test_unscored_verdict_is_not_a_failure(weight):
    assert not is_failure(weight, None)


@pytest.mark.parametrize(("scores", "expected"), [([1, None], 1), ([None], None)])
def test_mean_score_excludes_unscored_responses(scores, expected):
    assert compute_mean_score(scores) == expected


def test_mean_score_is_clipped_at_zero():
    assert compute_mean_score([-3, 1]) == 0
