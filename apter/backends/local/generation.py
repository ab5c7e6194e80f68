"""Batched text generation with a local model, constrained by a JSON schema if the request has one."""

from collections.abc import Callable
from typing import Any

import torch
from llguidance import LLMatcher

from apter.backends.base import Reply, Request, TokenUsage
from apter.backends.local.kv_cache import create_preallocated_cache
from apter.backends.local.loaded_model import LoadedModel, TokenizationError
from apter.errors import ModelError
from apter.text import replace_nul_characters

_JSON_FORMAT_OPTIONS: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


@torch.inference_mode()
def generate_batch(
    loaded_model: LoadedModel, requests: list[Request], is_cancelled: Callable[[int], bool]
) -> list[Reply]:
    """Generate a reply to each of `requests`, which must have the same temperature.

    Generation for `requests[index]` stops early once `is_cancelled(index)` is true.
    """
    replies = [Reply()] * len(requests)
    prompt_ids_by_index: dict[int, list[int]] = {}
    for index, request in enumerate(requests):
        try:
            prompt_ids_by_index[index] = loaded_model.encode_prompt(request.messages, request.max_tokens)
        except TokenizationError as error:
            replies[index] = Reply(error=str(error))
    if not prompt_ids_by_index:
        return replies

    indices = list(prompt_ids_by_index)
    rows = list(prompt_ids_by_index.values())
    prefix_length = loaded_model.get_shared_prefix_length(rows)
    inputs = _prepare_inputs(loaded_model, rows, prefix_length)
    # An encoder-decoder model's output begins with the decoder's start token, and a causal model's with the prompt.
    output_start = 1 if loaded_model.is_seq2seq else inputs["input_ids"].shape[1]

    def find_finished_rows(token_ids: torch.Tensor, scores: torch.Tensor, **_: Any) -> torch.Tensor:
        output_length = token_ids.shape[1] - output_start
        return loaded_model.to_tensor(
            [output_length >= requests[index].max_tokens or is_cancelled(index) for index in indices]
        )

    schemas = [requests[index].schema for index in indices]
    sequences = loaded_model.model.generate(
        **inputs,
        **_build_sampling_options(requests[0].temperature),
        max_new_tokens=max(requests[index].max_tokens for index in indices),
        eos_token_id=loaded_model.eos_token_ids,
        pad_token_id=loaded_model.pad_token_id,
        logits_processor=[_SchemaLogitsProcessor(loaded_model, schemas, output_start)],
        stopping_criteria=[find_finished_rows],
    )
    for index, output_ids in zip(indices, sequences[:, output_start:].tolist(), strict=True):
        replies[index] = _decode_reply(
            loaded_model,
            output_ids[: requests[index].max_tokens],
            input_tokens=len(prompt_ids_by_index[index]),
            # The shared prefix is charged to the first row.
            cached_input_tokens=0 if index == indices[0] else prefix_length,
        )
    return replies


def _prepare_inputs(loaded_model: LoadedModel, rows: list[list[int]], prefix_length: int) -> dict[str, Any]:
    """Build the arguments of `generate` for `rows` of token IDs, and prefill the cache with their common prefix.

    `prefix_length` is 0 for a model that cannot share a prefix. The cache broadcasts the prefix to every row.
    """
    inputs = loaded_model.pad_batch(rows, prefix_length)
    if loaded_model.supports_prefix_sharing:
        inputs["cache"] = create_preallocated_cache()
    if prefix_length:
        prefix_ids = loaded_model.to_tensor([rows[0][:prefix_length]])
        loaded_model.model(prefix_ids, cache=inputs["cache"], use_cache=True, logits_to_keep=1)
    return inputs


def _build_sampling_options(temperature: float) -> dict[str, Any]:
    if not temperature:
        return {"do_sample": False}
    return {"do_sample": True, "temperature": temperature, "top_k": 0}


def _decode_reply(
    loaded_model: LoadedModel, output_ids: list[int], input_tokens: int, cached_input_tokens: int
) -> Reply:
    """Decode `output_ids` up to the first end-of-sequence token. The reply is truncated if there is none."""
    eos_indices = (index for index, token_id in enumerate(output_ids) if token_id in loaded_model.eos_token_ids)
    eos_index = next(eos_indices, None)
    text_ids = output_ids[:eos_index]
    text = loaded_model.tokenizer.decode(text_ids, skip_special_tokens=True)
    usage = TokenUsage(input_tokens, len(text_ids), cached_input_tokens)
    return Reply(replace_nul_characters(text), is_truncated=eos_index is None, usage=usage)


class _SchemaLogitsProcessor:
    """Masks, in each row, the tokens that would violate the row's entry in `schemas`."""

    def __init__(self, loaded_model: LoadedModel, schemas: list[dict[str, Any] | None], output_start: int) -> None:
        self._output_start = output_start
        self._matchers_by_row = {
            row: _build_matcher(loaded_model, schema) for row, schema in enumerate(schemas) if schema
        }

    def __call__(self, token_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        has_output = token_ids.shape[1] > self._output_start
        for row, matcher in list(self._matchers_by_row.items()):
            if has_output and (matcher.is_stopped() or not matcher.consume_token(int(token_ids[row, -1]))):
                # The row is finished, and receives only padding from now on.
                del self._matchers_by_row[row]
                continue
            allowed_tokens = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
            is_forbidden = allowed_tokens[: scores.shape[1]] == 0
            scores[row].masked_fill_(is_forbidden.to(scores.device), -torch.inf)
        return scores


def _build_matcher(loaded_model: LoadedModel, schema: dict[str, Any]) -> LLMatcher:
    if loaded_model.is_seq2seq:
        raise ModelError(f"{loaded_model.model.name_or_path} cannot write structured output. Choose a chat model.")
    grammar = LLMatcher.grammar_from_json_schema(schema, overrides=_JSON_FORMAT_OPTIONS)
    return LLMatcher(loaded_model.grammar_tokenizer, grammar, log_level=0)
