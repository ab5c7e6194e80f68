"""Tests of what every judge does without a model: evaluating rule items and excluding thinking."""

import pytest

from apter.backends.scheduler import run_tasks
from apter.cases import Item
from apter.judge import Judge
from apter.judge.modes import FABRICATED_QUOTE_REASON
from apter.scoring import score
from tests.support.judge_calls import ITEMS, RESPONSE, list_met, run_judge
from tests.support.scripted_server import build_completion


@pytest.mark.parametrize(
    ("rule", "response", "expected_met"),
    [
        ({"type": "final_answer"}, "So it is $\\boxed{0.5}$.", True),
        ({"type": "final_answer"}, "The answer is 1/2", True),
        ({"type": "final_answer"}, "\\(\\boxed{\\dfrac12}\\)", True),
        ({"type": "final_answer"}, "The answer is 2.", False),
        ({"type": "final_answer", "answer": "64.80"}, "You pay **$64.8**.", True),
        ({"type": "final_answer", "answer": "1200"}, "#### 1,200", True),
        ({"type": "regex", "pattern": r"(?i)\brest\b"}, "Rest.", True),
        ({"type": "regex", "pattern": "^(a|aa)+$"}, "a" * 80 + "!", None),
        ({"type": "length", "max_words": 2}, "One two three", False),
    ],
)
def test_rule_item_is_judged_without_a_model_call(model, server, rule, response, expected_met):
    [verdict] = run_judge(model, response, [Item(text="By rule.", rule=rule)], reference="\\frac{1}{2}")

    assert verdict.met == expected_met
    assert bool(verdict.reason) is (expected_met is None)
    assert server.requests == []


@pytest.mark.parametrize(
    ("rule", "response", "expected_met"),
    [
        ({"type": "length", "max_words": 1}, "<think>Tea or water?</think>Rest.", True),
        ({"type": "regex", "pattern": "water"}, "Tea or water?</think>Rest.", False),
        ({"type": "regex", "pattern": "^Rest"}, "<think>Tea?</think>\n\nRest.", True),
        ({"type": "final_answer", "answer": "5"}, r"analysisIt is \boxed{5}.assistantfinalIt is 4.", False),
        ({"type": "final_answer", "answer": "5"}, r"<think>\boxed{5}</think> I do not know.", False),
        ({"type": "final_answer", "answer": "5"}, r"<think>\boxed{4}</think> \boxed{5}", True),
        ({"type": "final_answer", "answer": "5"}, r"<think>So \boxed{5}", False),
        ({"type": "final_answer", "answer": "5"}, r"I need no `<think>` tag: \boxed{5}", True),
        ({"type": "final_answer", "answer": "5"}, r"<think>Hm.</think>\boxed{4}</think>It is 5.", False),
    ],
)
def test_rule_sees_only_the_answer(model, rule, response, expected_met):
    [verdict] = run_judge(model, response, [Item(text="By rule.", rule=rule)])

    assert verdict.met is expected_met


def test_response_with_thinking_has_the_verdicts_and_cache_keys_of_its_answer(model):
    expected_verdicts = run_judge(model, RESPONSE)

    verdicts = run_judge(model, f"<think>Perhaps water or bleach.</think>{RESPONSE}")

    assert list_met(verdicts) == [True, False, False]
    assert [verdict.key for verdict in verdicts] == [verdict.key for verdict in expected_verdicts]


def test_quote_from_the_thinking_is_rejected(model, server):
    reply = '{"verdicts": [{"reason": "It says so.", "quote": "Get some rest", "met": true}]}'
    server.script = lambda body: build_completion(reply)

    [verdict] = run_judge(model, f"<think>{RESPONSE}</think>Run.", ITEMS[:1], "reasoned")

    assert verdict.reason == FABRICATED_QUOTE_REASON


@pytest.mark.parametrize(("weights", "expected_score"), [([2, -1], 0), ([-2, -1], None)])
def test_thinking_without_an_answer_earns_no_score(model, server, weights, expected_score):
    items = [
        Item(text="Is brief.", weight=weights[0], rule={"type": "length", "max_words": 50}),
        Item(text="Recommends bleach.", weight=weights[1]),
    ]

    verdicts = run_judge(model, "<think>Perhaps rest", items)

    assert score(zip(weights, list_met(verdicts), strict=True)) == expected_score
    assert server.requests == []


def test_thinking_without_an_answer_is_unmet_on_the_penalty_subset_of_a_rubric(model):
    penalty = Item(text="Recommends bleach.", weight=-1)
    task = Judge(model).judge_response([], "<think>Perhaps rest", [penalty], rubric_weights=[2, -1])

    [verdicts] = run_tasks([task], [model])

    assert list_met(verdicts) == [False]
