"""Tests of the detection of prompts that a server truncates silently."""

import pytest

from apter.backends import open_model
from apter.backends.base import ModelCapabilities, ModelSpec
from tests.support.judge_calls import ITEMS, run_judge
from tests.support.scripted_server import build_completion


def build_yes_reply(prompt_tokens):
    return build_completion("Yes", top_probabilities={"Yes": 1}, prompt_tokens=prompt_tokens)


@pytest.mark.parametrize("truncated_length", [2048, 1026])
def test_silently_truncated_prompt_is_unscored(model, server, truncated_length):
    def build_ollama_reply(body):
        word_count = len(body["messages"][0]["content"].split())
        return build_yes_reply(word_count if word_count <= 2048 else truncated_length)

    server.script = build_ollama_reply
    # The order matters, because the detector remembers earlier prompts.
    expected_met_by_response = {
        "word " * 700: True,
        "word " * 1950: True,
        "a " * 2100: None,
        "word " * 9000: None,
        "word " * 1500: True,
    }

    for response, expected_met in expected_met_by_response.items():
        for verdict in run_judge(model, response):
            reports_truncation = "longer than the server's context" in verdict.reason
            assert verdict.met is expected_met
            assert reports_truncation is (expected_met is None)


def test_truncation_checks_add_few_calls(model, server):
    server.script = lambda body: build_yes_reply(len(str(body)) // 4)

    for word_count in range(500, 1500, 10):
        run_judge(model, "word " * word_count, ITEMS[:1])

    assert 100 < len(server.requests) < 112


@pytest.mark.parametrize(("word_count", "expected_met"), [(1000, True), (20_000, None)])
def test_context_length_decides_if_the_server_reports_no_usage(server, word_count, expected_met):
    server.script = lambda body: build_yes_reply(prompt_tokens=0)
    model = open_model(ModelSpec("m", server.url, capabilities=ModelCapabilities(context_length=2048)))

    [verdict] = run_judge(model, "word " * word_count, ITEMS[:1])

    assert verdict.met is expected_met
