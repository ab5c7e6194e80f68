"""Tests of the detection of a server's capabilities."""

import pytest

from apter.backends import connect
from apter.backends.base import ModelCapabilities, ModelSpec
from apter.errors import ModelError
from apter.judge import Judge
from tests.support.judge_calls import list_met, run_judge
from tests.support.scripted_server import build_completion, build_default_reply, build_error_response


def test_server_that_supports_everything_gets_default_capabilities(server):
    server.models = [{"id": "other", "max_model_len": 5}, {"id": "m", "max_model_len": 32_768}]

    model = connect(ModelSpec("m", server.url))

    assert model.spec.capabilities == ModelCapabilities(context_length=32_768)


def test_ignored_parameters_are_detected(server):
    server.script = lambda body: build_completion("Yes", prompt_tokens=0)

    model = connect(ModelSpec("m", server.url))

    expected = ModelCapabilities(top_logprobs=0, supports_json_schema=False, reports_token_usage=False)
    assert model.spec.capabilities == expected
    assert Judge(model).mode == "array"


def test_reasoning_model_gets_only_supported_parameters_and_extra_tokens(server):
    def build_reasoning_model_reply(body):
        unsupported_parameters = {"max_tokens", "temperature", "logprobs"} & set(body)
        if unsupported_parameters:
            return build_error_response(400, f"Unsupported parameter: {min(unsupported_parameters)}")
        if body["max_completion_tokens"] <= 1000:
            return build_completion("", finish_reason="length")
        return build_default_reply(body)

    server.script = build_reasoning_model_reply

    model = connect(ModelSpec("m", server.url))

    assert model.spec.capabilities == ModelCapabilities(
        unsupported_parameters=("max_tokens", "temperature"), top_logprobs=0, is_reasoning_model=True
    )
    assert list_met(run_judge(model)) == [True, False, False]


def test_model_whose_reasoning_can_be_disabled_judges_in_fast_mode(server):
    def build_hybrid_model_reply(body):
        if body.get("top_logprobs", 0) > 5:
            return build_error_response(400, "top_logprobs is at most 5")
        if "chat_template_kwargs" not in body:
            return build_completion("", finish_reason="length", reasoning="Hm")
        return build_default_reply(body)

    server.script = build_hybrid_model_reply

    verdicts = run_judge(connect(ModelSpec("m", server.url)))

    assert [verdict.p for verdict in verdicts] == pytest.approx([0.9, 0.2, 0.2])


def test_revision_changes_with_the_weights_or_the_version(server):
    revisions = set()
    for created, version in [(1, ""), (1, ""), (2, ""), (2, "tuned")]:
        server.models = [{"id": "m:latest", "owned_by": "library", "created": created}, {"id": "other"}]
        model = connect(ModelSpec("m", server.url, version=version))
        revisions.add(model.spec.capabilities.revision)

    assert len(revisions) == 3


@pytest.mark.parametrize(
    "message",
    [
        "Could not finish the message because max_tokens or model output limit was reached.",
        "max_completion_tokens must be greater than the thinking budget.",
    ],
)
def test_reasoning_model_that_rejects_a_small_token_limit_connects(server, message):
    def build_reasoning_model_reply(body):
        if "max_tokens" in body:
            return build_error_response(400, "Unsupported parameter: max_tokens")
        if body["max_completion_tokens"] < 500:
            return build_error_response(400, message)
        return build_default_reply(body)

    server.script = build_reasoning_model_reply

    model = connect(ModelSpec("m", server.url))

    expected = ModelCapabilities(unsupported_parameters=("max_tokens",), top_logprobs=0, is_reasoning_model=True)
    assert model.spec.capabilities == expected
    assert list_met(run_judge(model)) == [True, False, False]


def test_error_behind_an_unsupported_parameter_is_reported(server):
    server.script = lambda body: build_error_response(400, "No max_tokens" if "max_tokens" in body else "Not verified")

    with pytest.raises(ModelError, match="Not verified"):
        connect(ModelSpec("m", server.url))


def test_rejected_response_format_is_unsupported(server):
    rejection = build_error_response(400, "Unknown parameter")
    server.script = lambda body: rejection if "response_format" in body else build_default_reply(body)

    model = connect(ModelSpec("m", server.url))

    expected = ModelCapabilities(unsupported_parameters=("response_format",), supports_json_schema=False)
    assert model.spec.capabilities == expected
