"""Diagnosing a wrong trace."""

import json

import pytest

from apter.backends.base import build_user_messages
from apter.backends.scheduler import run_tasks
from apter.taxonomy.mining import WrongTrace, build_wrong_trace, diagnose_trace
from tests.support.scripted_server import build_completion

TRACE = WrongTrace(build_user_messages("1 + 1?"), "Carry gives 3.", "It is two.")


def test_miner_prompt_contains_the_gold_solution(server, model):
    list(run_tasks([diagnose_trace(model, TRACE)], [model]))
    assert "It is two." in server.requests[0]["messages"][0]["content"]


def test_description_over_the_word_limit_is_requested_again(server, model):
    long_error = {"description": "so " * 25, "keyword": "k", "details": ""}
    server.queued = [build_completion(json.dumps(reply)) for reply in ({"mistake": "carry"}, long_error)]
    [diagnosis] = run_tasks([diagnose_trace(model, TRACE)], [model])
    assert diagnosis.error.description == "Slips on carry."
    assert len(server.requests) == 3


@pytest.mark.parametrize(("text", "gold"), [(" ", "It is two."), ("It is 3.", "")])
def test_trace_without_text_or_evidence_is_not_mined(text, gold):
    assert build_wrong_trace(TRACE.prompt, text, gold, []) is None


@pytest.mark.parametrize(("gold", "findings"), [("It is two.", []), ("", ["It fails this: Adds."])])
def test_trace_with_gold_solution_or_findings_is_mined(gold, findings):
    expected = WrongTrace(TRACE.prompt, "It is 3.", gold, findings)
    assert build_wrong_trace(TRACE.prompt, "It is 3.", gold, findings) == expected
