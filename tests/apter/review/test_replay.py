"""Simulating the review queue on a case file."""

import random

import pytest

from apter.cases import Case
from apter.errors import InvalidInputError
from apter.review.replay import QueueReplay

WORDS = "apple river stone cloud tiger piano lemon glass robot honey maple torch".split()  # noqa: SIM905
JUDGE = "noisy"
JUDGE_ACCURACY = 0.8


def build_cases(case_count=60, inverted_keys=()):
    """Build cases with five items each. An item is truly met if its word is in the response.

    The reviewer's label is the truth, except on the entries in `inverted_keys`.
    """
    rng = random.Random(0)
    cases = []
    for query_id in map(str, range(case_count)):
        item_words = rng.sample(WORDS, 5)
        response_words = rng.sample(WORDS, 6)
        verdicts = []
        for word in item_words:
            is_met = word in response_words
            judge_met = is_met if rng.random() < JUDGE_ACCURACY else not is_met
            reviewer_met = not is_met if (query_id, "a", word) in inverted_keys else is_met
            verdicts.append({"item": word, "judge": JUDGE, "met": judge_met})
            verdicts.append({"item": word, "reviewer": "one", "met": reviewer_met})
        response = {"id": "a", "text": ". ".join(response_words).title(), "verdicts": verdicts}
        rubric = [{"id": word, "text": f"Mentions {word}."} for word in item_words]
        cases.append(Case.model_validate({"id": query_id, "prompt": "Go.", "rubric": rubric, "responses": [response]}))
    return cases


def get_reviewed_keys(result):
    return [entry.key for entry in result.reviewed_entries]


def test_budget_is_divided_between_audit_and_prioritized_review():
    result = QueueReplay(build_cases(), JUDGE).run(0.1, seed=1)
    assert len(set(get_reviewed_keys(result))) == 30
    assert result.audited_count == 6


def test_prioritized_review_finds_more_errors_than_random_sampling():
    result = QueueReplay(build_cases(), JUDGE).run(0.1, seed=1)
    errors = [entry for entry in result.reviewed_entries if entry.is_error]
    # Random sampling would find about 6 in 30.
    assert len(errors) >= 22


def test_result_does_not_depend_on_unreviewed_labels():
    replay = QueueReplay(build_cases(), JUDGE)
    result = replay.run(0.2, seed=3)
    unreviewed_keys = {entry.key for entry in replay.entries} - set(get_reviewed_keys(result))
    inverted_result = QueueReplay(build_cases(inverted_keys=unreviewed_keys), JUDGE).run(0.2, seed=3)
    assert get_reviewed_keys(inverted_result) == get_reviewed_keys(result)
    assert inverted_result.estimate == result.estimate


@pytest.mark.parametrize(("budget", "expected_count"), [(0.001, 0), (1, 50)])
def test_extreme_budgets_give_an_estimate(budget, expected_count):
    result = QueueReplay(build_cases(10), JUDGE).run(budget, seed=0)
    assert len(result.reviewed_entries) == expected_count
    assert result.estimate.high > result.estimate.low


def test_unknown_judge_error_lists_the_judges():
    with pytest.raises(InvalidInputError, match="Its judges: noisy"):
        QueueReplay(build_cases(2), "other")
