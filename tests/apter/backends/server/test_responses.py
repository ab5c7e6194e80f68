"""Tests of errors in a response with status 200, and of the limits on a response's time and size."""

import gzip
import itertools
import time

import pytest

from apter.backends.server import responses, transport
from apter.judge import ItemVerdict
from tests.support.judge_calls import ITEMS, UNMET_JSON, list_met, run_judge
from tests.support.scripted_server import ScriptedResponse, build_completion, build_error_response


def generate_slow_chunks():
    while True:
        yield b" "
        time.sleep(0.01)


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 502, "message": "The provider is down"}},
        {"error": {"code": "server_error", "message": "The provider is down"}, "choices": []},
        {"error": "The provider is down"},
        {"choices": [{"message": {"content": UNMET_JSON}, "error": {"code": "503", "message": "Disconnected"}}]},
        {"choices": [{"message": {"content": UNMET_JSON}, "finish_reason": "error"}]},
    ],
)
def test_server_error_with_status_200_is_retried(model, server, body):
    server.queued = [ScriptedResponse(200, body, {})] * 3

    assert list_met(run_judge(model, items=ITEMS[:1], mode="array")) == [True]


def test_rejection_with_status_200_is_unscored_with_the_upstream_message(model, server):
    server.queued = [build_error_response(200, "Provider error", code=400, metadata={"raw": "Prompt is too long"})]

    [verdict] = run_judge(model, items=ITEMS[:1], mode="array")

    assert verdict.reason.endswith("answered 400: Provider error: Prompt is too long")


def test_null_error_is_ignored(model, server):
    response = build_completion(UNMET_JSON)
    response.body["error"] = None
    response.body["choices"][0]["error"] = None
    server.queued = [response]

    assert list_met(run_judge(model, items=ITEMS[:1], mode="array")) == [False]


def test_body_that_never_ends_times_out(model, server, monkeypatch):
    monkeypatch.setattr(transport, "READ_TIMEOUT_SECONDS", 0.3)
    server.script = lambda body: ScriptedResponse(200, generate_slow_chunks(), {})

    verdicts = run_judge(model, items=ITEMS[:1])

    assert verdicts == [ItemVerdict(None, reason="The server did not finish its reply in 0.3 s.")]


@pytest.mark.parametrize("status", [200, 500])
def test_oversized_body_is_unscored_without_a_retry(model, server, status):
    server.queued = [ScriptedResponse(status, itertools.repeat(b" " * 2**20, 300), {})]

    verdicts = run_judge(model, items=ITEMS[:1])

    assert verdicts == [ItemVerdict(None, reason="The server's reply is larger than the limit of 16,777,216 bytes.")]


def test_size_limit_applies_after_decompression(model, server, monkeypatch):
    monkeypatch.setattr(responses, "MAX_RESPONSE_BYTES", 1000)
    server.queued = [ScriptedResponse(200, iter([gzip.compress(b" " * 2000)]), {"Content-Encoding": "gzip"})]

    [verdict] = run_judge(model, items=ITEMS[:1])

    assert "larger than the limit" in verdict.reason
