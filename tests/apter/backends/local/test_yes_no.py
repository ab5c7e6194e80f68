"""Tests that batched yes-or-no inference matches a plain forward pass."""

import pytest

from apter.backends.base import build_user_messages
from tests.support.judge_calls import render_sky_prompts

pytestmark = pytest.mark.model


def build_random_model(model_type, tokenizer):
    """Build a two-layer model of `model_type` with random weights."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    from apter.backends.local.loaded_model import LoadedModel

    torch.manual_seed(0)
    config = AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        initializer_range=0.3,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=2,
        head_dim=16,
        intermediate_size=32,
        sliding_window=16 if model_type == "gemma2" else None,
    )
    return LoadedModel(AutoModelForCausalLM.from_config(config).eval(), tokenizer)


def compute_reference_probability(loaded_model, prompt):
    """Compute the probability of yes from one forward pass over `prompt` alone."""
    input_ids = loaded_model.to_tensor([loaded_model.encode_prompt(build_user_messages(prompt), 1)])
    probabilities = loaded_model.model(input_ids).logits[0, -1].softmax(-1)
    yes_no_ids = loaded_model.yes_no_token_ids
    yes_ids = [token_id for token_id in yes_no_ids if "y" in loaded_model.tokenizer.decode(token_id).lower()]
    return (probabilities[yes_ids].sum() / probabilities[yes_no_ids].sum()).item()


@pytest.mark.parametrize("chunk_tokens", [23, 4096])
def test_packed_prompts_get_the_probabilities_of_separate_prompts(fp32_model, monkeypatch, chunk_tokens):
    from apter.backends.local.packing import CHUNK_TOKENS
    from apter.backends.local.yes_no import predict_yes_batch

    monkeypatch.setitem(CHUNK_TOKENS, fp32_model.model.device.type, chunk_tokens)
    blue_prompts = render_sky_prompts("It is blue.")
    groups = [blue_prompts, render_sky_prompts("Green, I think."), blue_prompts[:1]]

    packed_replies = [reply for replies in predict_yes_batch(fp32_model, groups) for reply in replies]
    monkeypatch.setattr(fp32_model, "supports_prefix_sharing", False)
    separate_replies = [predict_yes_batch(fp32_model, [[prompt]])[0][0] for group in groups for prompt in group]

    assert [reply.p for reply in packed_replies] == pytest.approx([reply.p for reply in separate_replies], abs=1e-4)
    assert packed_replies[0].p != packed_replies[1].p
    assert [reply.usage.cached_input_tokens for reply in packed_replies].count(0) == 1


@pytest.mark.parametrize("model_type", ["qwen2", "qwen3", "mistral", "gpt2", "gemma2"])
def test_other_architectures_match_their_own_forward_pass(fp32_model, monkeypatch, model_type):
    from apter.backends.local.yes_no import predict_yes_batch

    monkeypatch.setattr("apter.backends.base.MIN_ANSWER_MASS", 0)
    loaded_model = build_random_model(model_type, fp32_model.tokenizer)
    prompts = render_sky_prompts("Blue.")

    [replies] = predict_yes_batch(loaded_model, [prompts])

    expected = [compute_reference_probability(loaded_model, prompt) for prompt in prompts]
    assert [reply.p for reply in replies] == pytest.approx(expected, abs=1e-4)
