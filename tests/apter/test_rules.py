"""Rules that check a rubric item with no model."""

import pytest

from apter import rules
from apter.rules import LengthRule, RuleUndecidedError


def test_exception_in_a_comparison_leaves_the_rule_undecided(monkeypatch):
    def raise_error(reference, response):
        raise ValueError("no value")

    monkeypatch.setattr(rules, "is_answer_correct", raise_error)

    with pytest.raises(RuleUndecidedError, match="ValueError: no value"):
        rules._compare_answers("1", "2")


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("Open the window.", True),
        ("Open the window and the door.", False),
        ("请开窗。", True),
        ("今天早上我们一起坐火车去北京看望住在那里的老朋友。", False),
        ("きょうはあさからともだちといっしょにでんしゃでうみへいきました。", False),
        ("เช้านี้เราขึ้นรถไฟไปเยี่ยมเพื่อนเก่าที่อาศัยอยู่ในเมืองหลวงด้วยกัน", False),
    ],
)
def test_length_rule_counts_words_in_any_script(response, expected):
    assert LengthRule(type="length", max_words=5).check_response(response, "") is expected


def test_text_without_spaces_can_meet_a_minimum_length():
    assert LengthRule(type="length", min_words=5).check_response("今天早上我们一起坐火车去北京看望老朋友。", "") is True


def test_length_rule_is_undecided_if_the_limit_is_within_the_estimate():
    with pytest.raises(RuleUndecidedError, match="between 3 and 7 words"):
        LengthRule(type="length", max_words=5).check_response("我们今天去北京", "")
