"""The trainer's entry point: one attempt at a run, from its latest checkpoint until it finishes or pauses."""

import logging
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, TrainerCallback, TrainerControl, TrainerState, TrainingArguments, set_seed

from apter.backends.local.loaded_model import LoadedModel
from apter.backends.local.loading import load_model
from apter.errors import InvalidInputError
from apter.text import format_count
from apter.training.checkpoints import CheckpointManager
from apter.training.client import RunClient
from apter.training.distributed import get_rank, run_on_main_process
from apter.training.policy import find_unencodable_prompts
from apter.training.protocol import RunInputs
from apter.training.sft import encode_example, run_sft
from apter.training.snapshots import create_snapshot_archive
from apter.training.trainer import RolloutTrainer

logger = logging.getLogger(__name__)


def train_policy(client: RunClient, inputs: RunInputs, run_directory: Path) -> None:
    """Train the policy of `inputs`, resuming from any checkpoint in `run_directory`, and upload a snapshot of it."""
    set_seed(inputs.config.seed)
    policy = _load_policy(inputs)
    trainer = RolloutTrainer(policy, inputs, client, run_directory)
    checkpoints = CheckpointManager(run_directory)
    callback = _StepCallback(trainer, policy, inputs, client, checkpoints)
    _configure_logging()
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(callback)
    trainer.train(resume_from_checkpoint=checkpoints.find_latest())
    callback.upload_snapshot(trainer.state.global_step // inputs.config.num_iterations)
    trainer.accelerator.end_training()


def _load_policy(inputs: RunInputs) -> LoadedModel:
    """Load the policy of `inputs`. Raises `InvalidInputError` if it cannot answer one of the queries."""
    config = inputs.config
    # In bf16, the small updates of full fine-tuning would be lost to rounding.
    dtype = None if config.lora_rank else torch.float32
    policy = load_model(inputs.policy, dtype, move_to_gpu=False)
    prompts = {query.id: query.prompt for query in inputs.queries}
    error_messages = find_unencodable_prompts(inputs.policy, policy, prompts, config.max_completion_length)
    if error_messages:
        query_id, error_message = next(iter(error_messages.items()))
        raise InvalidInputError(f"The policy cannot answer query {query_id}. {error_message}")
    return policy


def _configure_logging() -> None:
    """Log progress from the main process only. The process group must have been initialized."""
    logging.getLogger("apter").setLevel(logging.WARNING if get_rank() else logging.INFO)
    # TRL would log the prompt and the text of every unscored rollout.
    logging.getLogger("trl.trainer.grpo_trainer").addFilter(lambda record: "returned `None`" not in str(record.msg))


class _StepCallback(TrainerCallback):
    """After each step, acts on the site's `StepResponse`, and takes the snapshots and checkpoints that are due."""

    def __init__(
        self,
        trainer: RolloutTrainer,
        policy: LoadedModel,
        inputs: RunInputs,
        client: RunClient,
        checkpoints: CheckpointManager,
    ) -> None:
        self._trainer = trainer
        self._policy = policy
        self._inputs = inputs
        self._client = client
        self._checkpoints = checkpoints

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        config = self._inputs.config
        step, iterations_into_next_step = divmod(state.global_step, config.num_iterations)
        if iterations_into_next_step:
            return
        step_response = self._trainer.reward.step_response
        if step_response.has_sft_samples:
            self._train_on_sft_samples(step)
        if step_response.should_pause:
            control.should_training_stop = True
        is_snapshot_step = config.snapshot_interval and step % config.snapshot_interval == 0
        # If training stops here, `train_policy` uploads the snapshot.
        if is_snapshot_step and not control.should_training_stop:
            self.upload_snapshot(step)
        # The last step has no checkpoint, because TRL would take one more step after resuming from it. A checkpoint
        # always follows SFT, so that a resumed run neither skips nor repeats it.
        control.should_save = step < config.steps and (
            self._checkpoints.is_save_due() or step_response.has_sft_samples or step_response.should_pause
        )

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._checkpoints.finalize_checkpoint(state.global_step)

    def upload_snapshot(self, step: int) -> None:
        """Upload the current weights as the snapshot of `step`. All processes must call this."""

        def create_and_upload_archive() -> None:
            # The inputs are fetched again, so that the model card has the run's current provenance.
            inputs = self._client.get_inputs()
            run_directory = Path(self._trainer.args.output_dir)
            archive_path = create_snapshot_archive(
                self._trainer.model, self._policy.tokenizer, inputs, step, run_directory
            )
            self._client.upload_snapshot(step, archive_path)

        run_on_main_process(create_and_upload_archive)

    def _train_on_sft_samples(self, step: int) -> None:
        """Fetch the SFT samples of `step`, and train on those that fit the policy's context."""
        logger.info("Step %d: waiting for the samples to train on.", step)
        samples = run_on_main_process(lambda: self._client.wait_for_sft_samples(step))
        prompts = {query.id: query.prompt for query in self._inputs.queries}
        encoded_samples = [encode_example(self._policy, prompts[sample.query], sample.text) for sample in samples]
        examples = [example for example in encoded_samples if example is not None]
        logger.info("Step %d: SFT on %s of %d.", step, format_count(len(examples), "sample"), len(samples))
        if examples:
            run_sft(self._trainer.model, self._trainer.accelerator, examples, self._inputs.config)
