"""Agreement metrics, and the trust rule."""

from math import ceil

import pytest

from apter.stats.agreement import Pair, compute_krippendorff_alpha, get_majority_vote, measure


def build_pairs(both_met=0, judge_only=0, reviewer_only=0, both_unmet=0):
    """Build the pairs of a confusion matrix, each with its own query."""
    verdicts = [(True, True)] * both_met + [(True, False)] * judge_only
    verdicts += [(False, True)] * reviewer_only + [(False, False)] * both_unmet
    return [Pair(query, judge, reviewer) for query, (judge, reviewer) in enumerate(verdicts)]


def test_metrics_match_known_values():
    result = measure(build_pairs(20, 5, 10, 15))
    assert result.agreement.value == pytest.approx(0.7)
    assert result.kappa == pytest.approx(0.4)
    assert result.macro_f1 == pytest.approx((40 / 55 + 30 / 45) / 2)
    assert result.balanced_accuracy.value == pytest.approx((20 / 30 + 15 / 20) / 2)


def test_kappa_is_zero_if_the_judge_always_says_met():
    result = measure(build_pairs(both_met=9, judge_only=1))
    assert result.agreement.value == 0.9
    assert result.kappa == 0


def test_kappa_is_undefined_if_both_always_say_met():
    assert measure(build_pairs(both_met=10)).kappa is None


@pytest.mark.parametrize(
    ("confusion_matrix", "expected"),
    [
        pytest.param((9, 0, 0, 10), None, id="too few labels"),
        pytest.param((45, 5, 5, 45), True, id="accurate"),
        pytest.param((25, 25, 25, 25), False, id="random"),
        pytest.param((8, 3, 3, 8), None, id="wide interval"),
        pytest.param((90, 0, 0, 0), None, id="one class"),
    ],
)
def test_trust_depends_on_the_balanced_accuracy_interval(confusion_matrix, expected):
    assert measure(build_pairs(*confusion_matrix)).trusted is expected


def test_labels_on_one_query_do_not_decide_trust():
    pairs = [Pair("one query", met, met) for met in (True, False) * 20]
    assert measure(pairs).trusted is None


def test_reviews_needed_is_enough_to_decide_trust():
    small_sample = measure(build_pairs(8, 1, 1, 8))
    assert small_sample.trusted is None
    factor = 1 + ceil(small_sample.reviews_needed / small_sample.n)
    assert measure(build_pairs(8 * factor, factor, factor, 8 * factor)).trusted is True


@pytest.mark.parametrize(
    ("votes", "expected"), [([True, True, False], True), ([False], False), ([True, False], None), ([], None)]
)
def test_majority_vote_is_none_on_a_tie(votes, expected):
    assert get_majority_vote(votes) is expected


def test_alpha_matches_krippendorffs_binary_example():
    first_labels = [digit == "1" for digit in "0100000010"]
    second_labels = [digit == "1" for digit in "1110010000"]
    units = zip(first_labels, second_labels, strict=True)
    assert compute_krippendorff_alpha(units) == pytest.approx(0.095, abs=1e-3)


def test_alpha_is_undefined_if_items_with_several_labels_have_one_class():
    assert compute_krippendorff_alpha([[True, True], [False]]) is None


def test_alpha_is_one_for_perfect_agreement():
    assert compute_krippendorff_alpha([[True, True], [False, False, False]]) == 1
