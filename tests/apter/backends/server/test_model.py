"""Tests of the requests that `ServerModel` sends, and of the usage that it reports."""

import pytest

from apter.backends.base import Request, TokenUsage, build_user_messages
from apter.backends.usage import TokenPrices, UsageTracker
from apter.errors import BudgetExceededError
from tests.support.judge_calls import ITEMS, list_met, run_judge
from tests.support.scripted_server import ScriptedResponse, build_completion, build_default_reply, build_error_response

USAGE = {"prompt_tokens": 100, "completion_tokens": 1}
OUTPUT_LIMIT_RESPONSE = build_error_response(400, "Could not finish the message because max_tokens was reached.")


def add_body_fields(response, **fields):
    return response._replace(body=response.body | fields)


def test_first_prompt_is_sent_alone_and_the_rest_concurrently(model, server):
    server.delay = 0.2

    run_judge(model)

    assert server.times[1] - server.times[0] >= 0.2
    assert server.peak == 2


def test_prompts_are_sequential_if_each_slot_has_its_own_cache(model, server):
    server.delay = 0.05
    server.script = lambda body: add_body_fields(build_default_reply(body), timings={})

    run_judge(model)

    assert server.peak == 1


def test_first_token_of_reasoning_is_not_a_verdict(model, server):
    server.queued = [build_completion("", top_probabilities={"Yes": 1}, reasoning_content="Yes")]

    [verdict] = run_judge(model, items=ITEMS[:1])

    assert verdict.met is None
    assert "thinks before it answers" in verdict.reason


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 1010}])
def test_reasoning_counts_as_output_if_completion_tokens_omits_it(model, server, usage):
    server.queued = [add_body_fields(build_completion("So.", reasoning="Hmm " * 1000), usage=usage)]

    reply = model.generate(Request(build_user_messages("Why?"), 2000)).result()

    assert reply.usage.output_tokens >= 1000


@pytest.mark.parametrize("mode", ["fast", "array"])
@pytest.mark.parametrize("fields", [{}, {"choices": []}, {"choices": None}, {"choices": [{}]}])
def test_reply_without_a_choice_counts_towards_the_spending_cap(model, server, mode, fields):
    server.script = lambda body: ScriptedResponse(200, {"usage": USAGE, **fields}, {})
    tracker = UsageTracker()
    capped_model = tracker.wrap_model(model, TokenPrices(input_price=1e6), spending_cap=1000)

    def judge_repeatedly():
        for _ in range(20):
            run_judge(capped_model, items=ITEMS[:1], mode=mode)

    with pytest.raises(BudgetExceededError):
        judge_repeatedly()

    assert 0 < tracker.cost <= 1000
    assert tracker.cost == 100 * len(server.requests)


def test_usage_includes_a_failed_attempt(model, server):
    server.queued = [add_body_fields(build_error_response(200, "Disconnected", code=502), usage=USAGE)]

    reply = model.generate(Request(build_user_messages("Why?"), 20)).result()

    assert reply.text == "You need rest."
    assert reply.usage == TokenUsage(110, 6)


def test_billed_error_is_retried_only_once(model, server):
    server.script = lambda body: add_body_fields(build_error_response(200, "Disconnected", code=502), usage=USAGE)

    reply = model.generate(Request(build_user_messages("Why?"), 20)).result()

    assert "answered 502: Disconnected" in reply.error
    assert reply.usage == TokenUsage(200, 2)


def test_output_limit_error_is_retried_with_a_larger_limit(model, server):
    server.queued = [OUTPUT_LIMIT_RESPONSE]

    verdicts = run_judge(model, mode="array")

    assert list_met(verdicts) == [True, False, False]
    assert server.requests[1]["max_tokens"] == 2 * server.requests[0]["max_tokens"]


def test_output_limit_error_counts_as_the_whole_limit(model, server):
    server.queued = [OUTPUT_LIMIT_RESPONSE]

    reply = model.generate(Request(build_user_messages("Why?"), 2000)).result()

    assert reply.usage.output_tokens == 2000
