"""Tests of batched generation."""

import json

import pytest

from apter.backends.base import Request, build_user_messages
from apter.generation.schemas import build_link_schema

pytestmark = pytest.mark.model


def generate_replies(loaded_model, requests):
    from apter.backends.local.generation import generate_batch

    return generate_batch(loaded_model, requests, is_cancelled=lambda index: False)


def test_batch_matches_transformers_for_each_request(fp32_model, monkeypatch):
    monkeypatch.setattr("apter.backends.local.kv_cache.SPARE_TOKENS", 3)
    requests = [
        Request(build_user_messages("Name a fruit."), 12),
        Request(build_user_messages("Count from one to twenty in words."), 8),
    ]

    replies = generate_replies(fp32_model, requests)

    for request, reply in zip(requests, replies, strict=True):
        input_ids = fp32_model.to_tensor([fp32_model.encode_prompt(request.messages, 0)])
        [sequence] = fp32_model.model.generate(input_ids, max_new_tokens=request.max_tokens, do_sample=False)
        expected_ids = sequence[input_ids.shape[1] :]
        assert reply.text == fp32_model.tokenizer.decode(expected_ids, skip_special_tokens=True)
        assert reply.is_truncated == (expected_ids[-1] not in fp32_model.eos_token_ids)


def test_output_is_constrained_to_the_schema(fp32_model):
    schema = build_link_schema(("Law", "Art")).model_json_schema()

    [reply] = generate_replies(fp32_model, [Request(build_user_messages("Tell me a story."), 40, schema=schema)])

    assert json.loads(reply.text) in ({"criterion": "Law"}, {"criterion": "Art"})
