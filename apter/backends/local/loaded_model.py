"""A Hugging Face model with its tokenizer, and the conversion of messages to token IDs."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from apter.backends.base import Messages, build_user_messages

# T5 uses relative positions, so its configuration has no context length.
DEFAULT_CONTEXT_LENGTH = 2048
FULL_ATTENTION_MODEL_TYPES = {"llama", "qwen2", "qwen3", "mistral"}
MAX_REPORTED_CHARACTERS = 10

_PLACEHOLDER = "\ue000"
"""A private-use character, which no chat template contains."""


class TokenizationError(Exception):
    """The text exceeds the model's context length, or has characters that its vocabulary lacks."""


class LoadedModel:
    """A `model` and its `tokenizer`, with the properties that inference and training need."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model = model
        self.tokenizer = tokenizer
        config = model.config.get_text_config()
        self.is_seq2seq: bool = model.config.is_encoder_decoder
        self.context_length: int = getattr(config, "max_position_embeddings", None) or DEFAULT_CONTEXT_LENGTH
        has_sliding_window = bool(getattr(config, "sliding_window", None))
        self.supports_prefix_sharing = config.model_type in FULL_ATTENTION_MODEL_TYPES and not has_sliding_window
        self.eos_token_ids = _collect_eos_token_ids(model, tokenizer)
        self.pad_token_id: int = self.eos_token_ids[0] if tokenizer.pad_token_id is None else tokenizer.pad_token_id

    def encode_prompt(self, messages: Messages, max_new_tokens: int) -> list[int]:
        """Tokenize `messages` with the chat template, if there is one. Never truncates.

        Raises `TokenizationError` if the context cannot hold the prompt and `max_new_tokens` of output, or if the
        vocabulary lacks one of the characters.
        """
        messages = [message | {"content": self._escape_special_tokens(message["content"])} for message in messages]
        has_chat_template = bool(self.tokenizer.chat_template)
        if has_chat_template:
            text = self.tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
        else:
            text = "\n\n".join(message["content"] for message in messages)
        encoding = self.tokenizer(
            text, add_special_tokens=not has_chat_template, return_offsets_mapping=True, verbose=False
        )
        token_ids = encoding["input_ids"]
        required_length = len(token_ids) if self.is_seq2seq else len(token_ids) + max_new_tokens
        if required_length > self.context_length:
            raise TokenizationError(
                f"The text needs {required_length:,} tokens, and the model's context holds {self.context_length:,}."
            )
        unknown_characters = self._find_unknown_characters(text, encoding)
        if unknown_characters:
            examples = " ".join(unknown_characters[:MAX_REPORTED_CHARACTERS])
            raise TokenizationError(f"The model's vocabulary lacks {examples}. Use another model.")
        return token_ids

    def encode_answer(self, text: str) -> list[int]:
        """Tokenize `text` as the model's own output, followed by the token that ends a turn in the chat template."""
        messages = [*build_user_messages("?"), {"role": "assistant", "content": _PLACEHOLDER}]
        conversation = self.tokenizer.apply_chat_template(messages, tokenize=False)
        turn_suffix = conversation.rpartition(_PLACEHOLDER)[2]
        suffix_ids = self.tokenizer.encode(turn_suffix, add_special_tokens=False)
        special_ids = (token_id for token_id in suffix_ids if token_id in self._special_tokens_by_id)
        end_of_turn_id = next(special_ids, self.eos_token_ids[0])
        answer_ids = self.tokenizer.encode(self._escape_special_tokens(text), add_special_tokens=False)
        return [*answer_ids, end_of_turn_id]

    def pad_batch(self, rows: list[list[int]], prefix_length: int = 0) -> dict[str, Any]:
        """Pad `rows` of token IDs to equal length, and return the `input_ids` and `attention_mask` tensors.

        The padding follows the first `prefix_length` tokens, or the whole row for an encoder-decoder model.
        """
        max_length = max(map(len, rows))
        input_ids = []
        attention_mask = []
        for row in rows:
            pad_index = len(row) if self.is_seq2seq else prefix_length
            pad_count = max_length - len(row)
            input_ids.append(row[:pad_index] + [self.pad_token_id] * pad_count + row[pad_index:])
            attention_mask.append([1] * pad_index + [0] * pad_count + [1] * (len(row) - pad_index))
        return {"input_ids": self.to_tensor(input_ids), "attention_mask": self.to_tensor(attention_mask)}

    def get_shared_prefix_length(self, rows: list[list[int]]) -> int:
        """Return how many leading tokens can be computed once for all `rows`, leaving at least one in each row."""
        if not self.supports_prefix_sharing or len(rows) < 2:
            return 0
        # The common prefix of all rows is that of the lexicographically first and last.
        first_row = min(rows)
        last_row = max(rows)
        max_length = min(map(len, rows)) - 1
        return next((index for index in range(max_length) if first_row[index] != last_row[index]), max_length)

    def to_tensor(self, values: list[Any]) -> torch.Tensor:
        """Convert `values` to a tensor on the model's device."""
        return torch.tensor(values, device=self.model.device)

    @property
    def revision(self) -> str:
        """The Hugging Face Hub commit, or "" for a model that was loaded from a directory."""
        model_name = self.model.name_or_path
        if Path(model_name).is_dir():
            return ""
        config_path = try_to_load_from_cache(model_name, "config.json")
        return Path(config_path).parent.name if isinstance(config_path, str) else ""

    @cached_property
    def yes_no_token_ids(self) -> list[int]:
        """The IDs of the single tokens that spell "yes" or "no", with or without a leading space."""
        token_ids = set()
        for word in ("yes", "Yes", "YES", "no", "No", "NO"):
            for spelling in (word, f" {word}"):
                spelling_ids = self.tokenizer.encode(spelling, add_special_tokens=False)
                if len(spelling_ids) == 1:
                    token_ids.add(spelling_ids[0])
        return sorted(token_ids)

    @cached_property
    def grammar_tokenizer(self) -> Any:
        """The tokenizer in llguidance's format, for constrained decoding."""
        from llguidance.hf import from_tokenizer

        logit_count = self.model.get_output_embeddings().weight.shape[0]
        vocabulary_size = max(logit_count, len(self.tokenizer))
        return from_tokenizer(self.tokenizer, n_vocab=vocabulary_size, eos_token=self.eos_token_ids)

    @cached_property
    def _special_tokens_by_id(self) -> dict[int, str]:
        added_tokens = self.tokenizer.added_tokens_decoder
        return {token_id: token.content for token_id, token in added_tokens.items() if token.special}

    @cached_property
    def _special_token_pattern(self) -> re.Pattern[str]:
        alternatives = "|".join(map(re.escape, self._special_tokens_by_id.values()))
        # `(?!)` never matches.
        return re.compile(alternatives or "(?!)")

    def _escape_special_tokens(self, text: str) -> str:
        """Insert a space into each special token in `text`, so that it is tokenized as plain text."""
        return self._special_token_pattern.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def _find_unknown_characters(self, text: str, encoding: BatchEncoding) -> list[str]:
        """Return the sorted characters of `text` that `encoding` maps to the unknown token."""
        unknown_id = self.tokenizer.unk_token_id
        if unknown_id in (self.tokenizer.bos_token_id, *self.eos_token_ids):
            # Byte-level tokenizers reuse a special token as their unknown token, and can encode any character.
            return []
        characters: set[str] = set()
        for token_id, (start, end) in zip(encoding["input_ids"], encoding["offset_mapping"], strict=True):
            if token_id == unknown_id:
                characters.update(text[start:end].strip())
        return sorted(characters)


def _collect_eos_token_ids(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> list[int]:
    """Return the sorted end-of-sequence token IDs of `tokenizer` and of the generation config of `model`."""
    configured_ids = model.generation_config.eos_token_id
    if not isinstance(configured_ids, list):
        configured_ids = [configured_ids]
    return sorted({tokenizer.eos_token_id, *configured_ids} - {None})
