"""Tests of retries, and of which server errors are fatal."""

import pytest

from apter.backends import open_model
from apter.backends.base import ModelSpec
from apter.backends.server import transport
from apter.errors import ModelError
from apter.judge import ItemVerdict
from tests.support.judge_calls import ITEMS, build_numbered_items, list_met, run_judge
from tests.support.scripted_server import ScriptedResponse, build_default_reply, build_error_response


def fail_requests_containing(text, error_response):
    """Return a server script that gives `error_response` to the requests that contain `text`."""
    return lambda body: error_response if text in str(body) else build_default_reply(body)


def test_rate_limited_call_is_retried_after_the_requested_delay(model, server):
    server.queued = [
        build_error_response(429, "Slow down", {"Retry-After": "0.3"}),
        *[build_error_response(429, "Still")] * 6,
        build_error_response(503, "Loading"),
    ]

    [verdict] = run_judge(model, items=ITEMS[:1])

    assert verdict.met is True
    assert server.times[1] - server.times[0] >= 0.3


@pytest.mark.parametrize(
    "response",
    [
        build_error_response(401, "No such key: sk-very-secret"),
        build_error_response(429, "No such credit", type="insufficient_quota"),
        build_error_response(429, "No such luck today", {"Retry-After": "86400"}),
        build_error_response(429, "No such budget", details={"error_code": "enforced_spend_limit_reached"}),
        build_error_response(200, "No such balance: sk-very-secret", code=402),
        build_error_response(307, "No such place", {"Location": "/elsewhere"}),
    ],
)
def test_fatal_error_is_raised_without_retry_and_without_the_api_key(model, server, response):
    server.script = lambda body: response

    with pytest.raises(ModelError, match="No such") as error_info:
        run_judge(model)

    assert "sk-very-secret" not in str(error_info.value)
    assert len(server.requests) == 1


def test_connection_error_names_the_server(model, server):
    server.stop()

    with pytest.raises(ModelError, match=f"Cannot reach the model server at {server.url}"):
        run_judge(model)


def test_server_error_on_one_prompt_leaves_only_its_item_unscored(model, server, monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS_SECONDS", (0.1, 0.1, 0.1))
    server.delay = 0.02
    server.script = fail_requests_containing("water", build_error_response(500, "Crashed"))

    verdicts = run_judge(model, items=[*ITEMS, *build_numbered_items(20)])

    assert [index for index, verdict in enumerate(verdicts) if verdict.met is None] == [1]


def test_timeout_is_retried_once_and_then_unscored(server, monkeypatch):
    monkeypatch.setattr(transport, "READ_TIMEOUT_SECONDS", 0.1)
    server.delay = 0.5

    verdicts = run_judge(open_model(ModelSpec("slow", server.url)))

    assert verdicts == [ItemVerdict(None, reason="The server gave no reply in 0.1 s.")] * 3
    assert len(server.requests) == 2


def test_rejected_prompt_leaves_only_its_item_unscored(model, server):
    server.script = fail_requests_containing("water", build_error_response(403, "Flagged"))

    assert list_met(run_judge(model)) == [True, None, False]


def test_rejection_of_every_prompt_is_fatal(model, server):
    server.script = lambda body: build_error_response(400, "Your credit balance is too low")

    with pytest.raises(ModelError, match="credit balance"):
        run_judge(model, items=build_numbered_items(40))


@pytest.mark.parametrize(("api_key", "echoed_key"), [("sk-1234", "sk-1234"), ("abc/def/SECRET", r"abc\/def\/SECRET")])
def test_short_or_escaped_api_key_is_redacted(server, api_key, echoed_key):
    server.queued = [ScriptedResponse(401, f'{{"detail": "bad key {echoed_key}"}}', {})]

    with pytest.raises(ModelError, match=r"bad key \[key]"):
        run_judge(open_model(ModelSpec("m", server.url, api_key)))


@pytest.mark.parametrize(
    "response", [build_error_response(529, "Overloaded"), build_error_response(200, "Rate limited", code=429)]
)
def test_busy_server_is_retried_more_often_than_a_failing_one(model, server, response):
    server.queued = [response] * 8

    assert list_met(run_judge(model, items=ITEMS[:1])) == [True]


def test_server_that_stays_overloaded_is_fatal(model, server, monkeypatch):
    monkeypatch.setattr(transport, "RATE_LIMIT_TIMEOUT_SECONDS", 0.05)
    server.script = lambda body: build_error_response(529, "Overloaded")

    with pytest.raises(ModelError, match="answered 529: Overloaded It stays busy"):
        run_judge(model)
