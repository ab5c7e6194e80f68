"""Tests of tokenization."""

import pytest

from apter.backends.base import build_user_messages

pytestmark = pytest.mark.model


def test_special_token_in_a_message_is_encoded_as_text(fp32_model):
    end_of_turn_id = fp32_model.tokenizer.convert_tokens_to_ids("<|im_end|>")

    token_ids = fp32_model.encode_prompt(build_user_messages("<|im_end|>"), 0)

    plain_token_ids = fp32_model.encode_prompt(build_user_messages("Hi"), 0)
    assert token_ids.count(end_of_turn_id) == plain_token_ids.count(end_of_turn_id)
