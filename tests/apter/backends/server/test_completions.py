"""Tests of the forms that a completion's content and a refusal can take."""

import pytest

from apter.backends.base import Request, build_user_messages
from apter.judge import ItemVerdict
from tests.support.judge_calls import ITEMS, MET_JSON, UNMET_JSON, run_judge
from tests.support.scripted_server import ScriptedResponse, build_completion

FILTER_MESSAGE = "The provider's content filter blocked the reply."


@pytest.mark.parametrize(
    "reasoning_part",
    [
        {"type": "thinking", "thinking": [{"type": "text", "text": UNMET_JSON}, {"type": "reference"}]},
        {"type": "thinking", "thinking": UNMET_JSON},
        {"type": "reasoning", "text": UNMET_JSON},
    ],
)
def test_content_parts_are_split_into_reasoning_and_text(model, server, reasoning_part):
    text_parts = [{"type": "text", "text": MET_JSON[:5]}, {"type": "text", "text": MET_JSON[5:]}]
    server.queued = [build_completion([reasoning_part, {"type": "image_url", "image_url": {}}, *text_parts])]

    reply = model.generate(Request(build_user_messages("Why?"), 20)).result()

    assert reply.text == MET_JSON
    assert reply.reasoning == UNMET_JSON


@pytest.mark.parametrize("mode", ["fast", "array"])
@pytest.mark.parametrize(
    ("response", "expected_reason"),
    [
        (build_completion(None, refusal="I cannot."), "The model refused the request: I cannot."),
        (build_completion([{"type": "refusal", "refusal": "No."}]), "The model refused the request: No."),
        (build_completion("", finish_reason="refusal"), "The model refused the request."),
        (build_completion(MET_JSON, finish_reason="content_filter", prompt_tokens=900), FILTER_MESSAGE),
        (ScriptedResponse(200, {"choices": [{"finish_reason": "content_filter"}]}, {}), FILTER_MESSAGE),
    ],
)
def test_refusal_is_unscored_after_one_request(model, server, mode, response, expected_reason):
    server.script = lambda body: response

    verdicts = run_judge(model, response="Rest. " * 500, items=ITEMS[:1], mode=mode)

    assert verdicts == [ItemVerdict(None, reason=expected_reason)]
    assert len(server.requests) == 1
