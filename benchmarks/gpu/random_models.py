"""Models with random weights, a tokenizer and seeded text for them, none of which needs a download."""

import random
import string
from functools import cache
from itertools import accumulate
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from apter.backends.local.loaded_model import LoadedModel
from apter.backends.local.loading import select_dtype

SHAPES: dict[str, dict[str, Any]] = {
    "qwen3-8b": {
        "model_type": "qwen3",
        "vocab_size": 151_936,
        "hidden_size": 4096,
        "intermediate_size": 12_288,
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
    },
    "qwen3.5-9b": {
        "model_type": "qwen3_5_text",
        "vocab_size": 248_320,
        "hidden_size": 4096,
        "intermediate_size": 12_288,
        "num_hidden_layers": 32,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "head_dim": 256,
    },
}
CPU_SHAPE_OVERRIDES = {
    "vocab_size": 8192,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
WORD_COUNT = 20_000
TOKENIZER_VOCABULARY_SIZE = 8192


def get_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def get_device_name() -> str:
    return torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU, small shapes"


def build_random_model(shape_name: str) -> LoadedModel:
    """Build a model of the shape `shape_name` with seeded random weights, on the GPU if there is one."""
    tokenizer = _train_tokenizer()
    shape = SHAPES[shape_name] if torch.cuda.is_available() else SHAPES[shape_name] | CPU_SHAPE_OVERRIDES
    config = transformers.AutoConfig.for_model(
        **shape, eos_token_id=tokenizer.eos_token_id, pad_token_id=tokenizer.pad_token_id
    )
    transformers.set_seed(0)
    with torch.device(get_device()):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=select_dtype())
    return LoadedModel(model.eval(), tokenizer)


def generate_text(generator: random.Random, word_count: int) -> str:
    """Generate a sentence of `word_count` invented words, whose frequencies follow Zipf's law."""
    words, cumulative_weights = _build_lexicon()
    return " ".join(generator.choices(words, cum_weights=cumulative_weights, k=word_count)) + "."


@cache
def _build_lexicon() -> tuple[list[str], list[float]]:
    generator = random.Random(0)
    words = ["".join(generator.choices(string.ascii_lowercase, k=generator.randint(2, 8))) for _ in range(WORD_COUNT)]
    return words, list(accumulate(1 / rank for rank in range(1, WORD_COUNT + 1)))


@cache
def _train_tokenizer() -> transformers.PreTrainedTokenizerFast:
    """Train a byte-level BPE tokenizer, the kind that Qwen has, on generated text and the judge's two answers."""
    generator = random.Random(0)
    corpus = [f"{generate_text(generator, 200)}\nYes\nNo" for _ in range(1000)]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=TOKENIZER_VOCABULARY_SIZE,
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(corpus, trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, chat_template=CHAT_TEMPLATE, pad_token="<|endoftext|>", eos_token="<|im_end|>"
    )
