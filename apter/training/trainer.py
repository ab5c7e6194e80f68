"""TRL's GRPO trainer, configured for a run: it samples rollouts, has the site score them, and updates the policy."""

import random
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from trl import GRPOConfig, GRPOTrainer

from apter.backends.local.loaded_model import LoadedModel
from apter.backends.local.loading import select_dtype
from apter.training.client import RunClient
from apter.training.config import RunConfig
from apter.training.protocol import RunInputs
from apter.training.reward import RubricReward

DAPO_EPSILON_HIGH = 0.28
DDP_TIMEOUT_SECONDS = 86_400
"""The other processes block while the main one waits for scores or for a repair's samples."""

_DatasetRow = dict[str, Any]


class RolloutTrainer(GRPOTrainer):
    """Trains `policy` on the queries of `inputs`, with rewards from `client` and checkpoints in `run_directory`."""

    def __init__(self, policy: LoadedModel, inputs: RunInputs, client: RunClient, run_directory: Path) -> None:
        self.run_config = inputs.config
        self.reward = RubricReward(client, inputs.config, policy.eos_token_ids)
        self._dataset_rows: list[_DatasetRow] = [
            {"query": query.id, "prompt": query.prompt} for query in inputs.queries
        ]
        super().__init__(
            model=policy.model,
            processing_class=policy.tokenizer,
            reward_funcs=self.reward,
            args=build_grpo_config(inputs.config, run_directory),
            train_dataset=Dataset.from_list(self._dataset_rows),
            peft_config=build_lora_config(inputs.config),
        )
        # TRL adds the chat template's end-of-turn token if the model's generation config lacks it.
        self.reward.eos_token_ids = self.eos_token_ids

    def training_step(self, model: torch.nn.Module, inputs: Any, num_items_in_batch: Any) -> torch.Tensor:
        """Run TRL's step. Rubric SFT only samples and scores here, and trains after the last step."""
        if self.run_config.method != "sft":
            return super().training_step(model, inputs, num_items_in_batch)
        model.train()
        self._prepare_inputs(inputs)
        self._step += 1
        return torch.zeros((), device=self.accelerator.device)

    def _generate_and_score_completions(self, inputs: list[_DatasetRow]) -> dict[str, Any]:
        """Extend TRL's method to skip excluded queries and, under DAPO, to mask the rollouts with no advantage."""
        batch = super()._generate_and_score_completions(self._replace_excluded_queries(inputs))
        if self.run_config.algorithm == "dapo":
            batch["completion_mask"][torch.tensor(self.reward.zero_advantage_mask)] = 0
            batch["num_items_in_batch"] = self.accelerator.gather(batch["completion_mask"].sum()).sum()
        return batch

    def _replace_excluded_queries(self, rows: list[_DatasetRow]) -> list[_DatasetRow]:
        """Return `rows` with a random valid query in place of each one that the site has excluded."""
        excluded_ids = set(self.reward.step_response.excluded_query_ids)
        if not excluded_ids:
            return rows
        valid_rows = [row for row in self._dataset_rows if row["query"] not in excluded_ids]
        if not valid_rows:
            return rows

        def choose_replacement(row: _DatasetRow) -> _DatasetRow:
            # With this seed, all rollouts of a group get the same replacement, in every process.
            return random.Random(f"{self.state.global_step} {row['query']}").choice(valid_rows)

        return [choose_replacement(row) if row["query"] in excluded_ids else row for row in rows]


def build_lora_config(config: RunConfig) -> LoraConfig | None:
    """Build the PEFT configuration for `config`, or return None for full fine-tuning."""
    if not config.lora_rank:
        return None
    return LoraConfig(
        r=config.lora_rank, lora_alpha=2 * config.lora_rank, target_modules="all-linear", task_type="CAUSAL_LM"
    )


def build_grpo_config(config: RunConfig, output_directory: Path) -> GRPOConfig:
    """Translate `config` to TRL's arguments. One step of the run is `num_iterations` of TRL's optimizer steps."""
    has_gpu = torch.cuda.is_available()
    is_dapo = config.algorithm == "dapo"
    rollouts_per_process = config.rollouts_per_step // config.process_count
    batch_size = _find_largest_divisor(rollouts_per_process, config.per_device_batch_size)
    return GRPOConfig(
        output_dir=str(output_directory),
        max_steps=config.steps * config.num_iterations,
        num_iterations=config.num_iterations,
        num_generations=config.num_generations,
        per_device_train_batch_size=batch_size,
        gradient_accumulation_steps=rollouts_per_process // batch_size,
        max_completion_length=config.max_completion_length,
        chat_template_kwargs={"enable_thinking": False},
        learning_rate=config.learning_rate,
        lr_scheduler_type="constant",
        temperature=config.temperature,
        loss_type=config.algorithm,
        epsilon_high=DAPO_EPSILON_HIGH if is_dapo else None,
        mask_truncated_completions=is_dapo,
        use_vllm=config.use_vllm and has_gpu and find_spec("vllm") is not None,
        vllm_mode="colocate",
        seed=config.seed,
        use_cpu=not has_gpu,
        bf16=select_dtype() == torch.bfloat16,
        activation_checkpointing=has_gpu,
        ddp_timeout=DDP_TIMEOUT_SECONDS,
        ddp_find_unused_parameters=False,
        save_strategy="no",
        logging_strategy="no",
        disable_tqdm=True,
        report_to="none",
    )


def _find_largest_divisor(number: int, max_divisor: int) -> int:
    return max(divisor for divisor in range(1, max_divisor + 1) if number % divisor == 0)
