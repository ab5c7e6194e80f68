"""Sampling and marking answers for mining."""

import pytest

from apter.backends.base import build_user_messages
from apter.backends.scheduler import run_tasks
from apter.cases import Case
from apter.taxonomy.sampling import mark_answer, sample_answer, select_checkable_queries
from tests.support.scripted_server import build_completion

PROSE_REFERENCE = "Rest and drink water."


def test_first_checkable_queries_outside_the_test_split_are_selected():
    cases = [
        Case(id="test split", prompt="?", reference="1", split="test"),
        Case(id="prose", prompt="?", reference=PROSE_REFERENCE),
        Case(id="maths", prompt="?", reference="1"),
        Case(id="choice", prompt="?", reference="B", split="validation"),
        Case(id="over the limit", prompt="?", reference="2"),
    ]
    assert [case.id for case in select_checkable_queries(cases, max_count=2)] == ["maths", "choice"]


def test_sampled_answer_has_no_reasoning(server, model):
    server.queued = [build_completion("<think>Perhaps A.</think> The answer is B. ")]
    [answer] = run_tasks([sample_answer(model, build_user_messages("?"), max_tokens=20)], [model])
    assert answer.text == "The answer is B."


@pytest.mark.parametrize(("text", "expected"), [("The answer is B.", True), ("The answer is C.", False)])
def test_answer_is_marked_against_the_reference(text, expected):
    assert mark_answer(text, "B") is expected


def test_truncated_answer_is_not_marked():
    assert mark_answer("The answer is B.", "B", is_truncated=True) is None


def test_answer_with_prose_reference_is_not_marked():
    assert mark_answer(PROSE_REFERENCE, PROSE_REFERENCE) is None


@pytest.mark.parametrize("reply", ["<think>Perhaps A", "<think>Perhaps A.</think>B.</think>C."])
def test_sampled_answer_keeps_thinking_that_its_grading_depends_on(server, model, reply):
    server.queued = [build_completion(reply)]
    [answer] = run_tasks([sample_answer(model, build_user_messages("?"), max_tokens=20)], [model])
    assert answer.text == reply


def test_final_answer_in_the_thinking_is_not_marked_correct():
    assert mark_answer(r"analysisIt is \boxed{5}.assistantfinalIt is 4.", "5") is False
