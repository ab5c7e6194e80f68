"""Supervised fine-tuning of the policy in memory, for repairs and for rubric SFT.

This is a plain training loop, because TRL's `SFTTrainer` would patch the model's forward pass a second time.
"""

import logging
import math
import random
from statistics import fmean
from typing import NamedTuple

import torch
from accelerate import Accelerator
from transformers import PreTrainedModel

from apter.backends.base import Messages
from apter.backends.local.loaded_model import LoadedModel, TokenizationError
from apter.errors import ApterError
from apter.training.config import RunConfig
from apter.training.distributed import all_gather

MAX_GRADIENT_NORM = 1.0

logger = logging.getLogger(__name__)


class SftExample(NamedTuple):
    prompt_ids: list[int]
    answer_ids: list[int]


def encode_example(policy: LoadedModel, prompt: Messages, answer: str) -> SftExample | None:
    """Tokenize `prompt` and `answer`, or return None if they do not fit the context of `policy`."""
    answer_ids = policy.encode_answer(answer)
    try:
        prompt_ids = policy.encode_prompt(prompt, max_new_tokens=len(answer_ids))
    except TokenizationError:
        return None
    return SftExample(prompt_ids, answer_ids)


def run_sft(model: PreTrainedModel, accelerator: Accelerator, examples: list[SftExample], config: RunConfig) -> None:
    """Train `model` on `examples` for `config.sft_epochs`, with a new optimizer.

    The processes divide each batch and sum their gradients, so all of them apply the same updates.
    """
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr=config.sft_learning_rate, weight_decay=0)
    random_generator = random.Random(config.seed)
    model.train()
    for epoch in range(1, config.sft_epochs + 1):
        shuffled_examples = random_generator.sample(examples, len(examples))
        losses = []
        for start in range(0, len(shuffled_examples), config.sft_batch_size):
            batch = shuffled_examples[start : start + config.sft_batch_size]
            losses += _compute_gradients(model, accelerator, batch)
            if accelerator.num_processes > 1:
                _sum_gradients_across_processes(parameters, accelerator)
            torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
            optimizer.step()
            optimizer.zero_grad()
        logger.info("SFT epoch %d of %d: loss %.3f", epoch, config.sft_epochs, fmean(losses or [0]))
    _verify_parameters(parameters)


def _compute_gradients(model: PreTrainedModel, accelerator: Accelerator, batch: list[SftExample]) -> list[float]:
    """Backpropagate this process's part of `batch`, with all answer tokens weighted equally. Returns its losses."""
    batch_token_count = sum(len(example.answer_ids) for example in batch)
    losses = []
    for example in batch[accelerator.process_index :: accelerator.num_processes]:
        with accelerator.autocast():
            loss = _compute_loss(model, example)
        weighted_loss = loss * len(example.answer_ids) / batch_token_count
        weighted_loss.backward()
        losses.append(loss.item())
    return losses


def _compute_loss(model: PreTrainedModel, example: SftExample) -> torch.Tensor:
    """Compute the mean cross-entropy over the answer tokens of `example`."""
    answer_length = len(example.answer_ids)
    token_ids = torch.tensor([example.prompt_ids + example.answer_ids], device=model.device)
    logits = model(input_ids=token_ids[:, :-1], logits_to_keep=answer_length, use_cache=False).logits[0]
    target_ids = token_ids[0, len(example.prompt_ids) :]
    return torch.nn.functional.cross_entropy(logits[-answer_length:].float(), target_ids)


def _sum_gradients_across_processes(parameters: list[torch.nn.Parameter], accelerator: Accelerator) -> None:
    for parameter in parameters:
        # A process that got no example of the batch has no gradient, but must take part in the reduction.
        local_gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        parameter.grad = accelerator.reduce(local_gradient, "sum")


def _verify_parameters(parameters: list[torch.nn.Parameter]) -> None:
    """Raise `ApterError` if `parameters` contain NaN, or differ between processes."""
    local_checksum = sum(parameter.detach().double().sum().item() for parameter in parameters)
    checksums = all_gather([local_checksum])
    if not all(math.isclose(checksum, checksums[0], rel_tol=1e-6) for checksum in checksums):
        raise ApterError("After SFT the weights contain NaN, or differ between processes. Lower the SFT learning rate.")
