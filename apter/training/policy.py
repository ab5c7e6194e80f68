"""Checks that a model can be trained on a run's prompts."""

from collections.abc import Mapping
from typing import TypeVar

from apter.backends.base import Messages
from apter.backends.local.loaded_model import LoadedModel, TokenizationError
from apter.backends.local.loading import is_adapter
from apter.errors import InvalidInputError

KeyT = TypeVar("KeyT")


def find_unencodable_prompts(
    model_name: str, policy: LoadedModel, prompts: Mapping[KeyT, Messages], max_new_tokens: int
) -> dict[KeyT, str]:
    """Return an error message, by key, for each of `prompts` that `policy` cannot answer with `max_new_tokens`.

    Raises `InvalidInputError` if `policy`, which was loaded from `model_name`, cannot be trained at all.
    """
    if policy.is_seq2seq or not policy.tokenizer.chat_template:
        raise InvalidInputError(f"{model_name} cannot be trained here: the policy must be a causal chat model.")
    if is_adapter(model_name):
        raise InvalidInputError(f"{model_name} is an adapter. Merge it into its base model to train it further.")
    error_messages = {}
    for key, prompt in prompts.items():
        try:
            policy.encode_prompt(prompt, max_new_tokens)
        except TokenizationError as error:
            error_messages[key] = str(error)
    return error_messages
