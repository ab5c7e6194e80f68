"""The probability of yes, computed from a local model's next-token logits."""

from collections.abc import Iterator
from typing import NamedTuple

import torch

from apter.backends.base import Reply, TokenUsage, build_user_messages, compute_yes_probability
from apter.backends.local.loaded_model import LoadedModel, TokenizationError
from apter.backends.local.packing import CHUNK_TOKENS, build_prefix_tree, compute_last_hidden_states

LOGITS_BATCH_SIZE = 256
TOP_TOKEN_COUNT = 3
CHUNKS_PER_PADDED_BATCH = 6


class _RowLogits(NamedTuple):
    """The next-token `logits` of one row, and how many of its input tokens were shared with another row."""

    row_index: int
    logits: torch.Tensor
    cached_input_tokens: int


@torch.inference_mode()
def predict_yes_batch(loaded_model: LoadedModel, prompt_groups: list[list[str]]) -> list[list[Reply]]:
    """Answer every yes-or-no prompt in `prompt_groups`, and return the replies in the same nested order."""
    reply_groups = [[Reply()] * len(prompts) for prompts in prompt_groups]
    rows = []
    reply_indices = []
    for group_index, prompts in enumerate(prompt_groups):
        for prompt_index, prompt in enumerate(prompts):
            try:
                rows.append(loaded_model.encode_prompt(build_user_messages(prompt), max_new_tokens=1))
            except TokenizationError as error:
                reply_groups[group_index][prompt_index] = Reply(error=str(error))
            else:
                reply_indices.append((group_index, prompt_index))
    if not rows:
        return reply_groups

    compute_logits = _compute_packed_logits if loaded_model.supports_prefix_sharing else _compute_padded_logits
    for row_index, logits, cached_input_tokens in compute_logits(loaded_model, rows):
        usage = TokenUsage(input_tokens=len(rows[row_index]), cached_input_tokens=cached_input_tokens)
        token_probabilities = _get_token_probabilities(loaded_model, logits)
        group_index, prompt_index = reply_indices[row_index]
        reply_groups[group_index][prompt_index] = compute_yes_probability(Reply(usage=usage), token_probabilities)
    return reply_groups


def _get_token_probabilities(loaded_model: LoadedModel, logits: torch.Tensor) -> list[tuple[str, float]]:
    """Return (token, probability) pairs for the spellings of yes and no, and for the most probable tokens."""
    probabilities = logits.softmax(-1)
    top_token_ids = probabilities.topk(TOP_TOKEN_COUNT).indices.tolist()
    token_ids = sorted({*loaded_model.yes_no_token_ids, *top_token_ids})
    tokens = [loaded_model.tokenizer.decode(token_id) for token_id in token_ids]
    return list(zip(tokens, probabilities[token_ids].tolist(), strict=True))


def _compute_packed_logits(loaded_model: LoadedModel, rows: list[list[int]]) -> Iterator[_RowLogits]:
    """Compute the next-token logits of `rows` in one pass over their prefix tree."""
    tree = build_prefix_tree(rows)
    output_layer = loaded_model.model.get_output_embeddings()
    yes_no_ids = loaded_model.yes_no_token_ids
    state_batches = compute_last_hidden_states(loaded_model, tree).split(LOGITS_BATCH_SIZE)
    for batch_index, hidden_states in enumerate(state_batches):
        logits = output_layer(hidden_states).float()
        # bf16 rounds a logit near 20 to a multiple of 1/8, which shifts a probability by up to 0.03. The logits of yes
        # and no are therefore recomputed in fp32.
        logits[:, yes_no_ids] = hidden_states.float() @ output_layer.weight[yes_no_ids].float().T
        for row_index, row_logits in enumerate(logits, start=batch_index * LOGITS_BATCH_SIZE):
            yield _RowLogits(row_index, row_logits, tree.shared_lengths[row_index])


def _compute_padded_logits(loaded_model: LoadedModel, rows: list[list[int]]) -> Iterator[_RowLogits]:
    """Compute the next-token logits of `rows` in padded batches, for models that cannot share prefixes."""
    max_batch_tokens = CHUNKS_PER_PADDED_BATCH * CHUNK_TOKENS[loaded_model.model.device.type]
    for row_indices in _group_by_length(rows, max_batch_tokens):
        output = loaded_model.model.generate(
            **loaded_model.pad_batch([rows[row_index] for row_index in row_indices]),
            max_new_tokens=1,
            do_sample=False,
            num_beams=1,
            pad_token_id=loaded_model.pad_token_id,
            output_logits=True,
            return_dict_in_generate=True,
        )
        for row_index, logits in zip(row_indices, output.logits[0].float(), strict=True):
            yield _RowLogits(row_index, logits, cached_input_tokens=0)


def _group_by_length(rows: list[list[int]], max_batch_tokens: int) -> Iterator[list[int]]:
    """Yield batches of indices into `rows`, shortest rows first, with at most `max_batch_tokens` after padding."""
    batch: list[int] = []
    for row_index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
        padded_token_count = (len(batch) + 1) * len(rows[row_index])
        if batch and padded_token_count > max_batch_tokens:
            yield batch
            batch = []
        batch.append(row_index)
    yield batch
