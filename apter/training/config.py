"""The configuration of a training run, and its presets. The paper gives no values, so the defaults are ours."""

import math
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from apter.deficiency import PersistenceRule

HEATMAP_COLUMN_COUNT = 30
MAX_ROLLOUTS = 8192
MAX_STEPS = 100_000
MAX_FULL_FINETUNING_LEARNING_RATE = 1e-4

CHOICE_LABELS = {
    "ada_ift": "Ada-IFT",
    "rl": "Rubric RL",
    "sft": "Rubric SFT",
    "control": "Control",
    "grpo": "GRPO",
    "dapo": "DAPO",
    "rubric": "The rubric score",
    "answer": "The final answer only",
    "taxonomy": "No error of the taxonomy",
}
"""The label of each value of `method`, `algorithm` and `reward`."""

API_FIELD_NAMES = {
    "num_generations": "rollouts_per_query",
    "max_completion_length": "max_tokens",
    "num_iterations": "passes",
    "process_count": "processes",
    "per_device_batch_size": "micro_batch",
    "use_vllm": "vllm",
    "snapshot_interval": "snapshot_every",
    "window_size": "observations",
    "failure_threshold": "failure_rate",
    "consecutive_windows": "counts",
    "repair_interval": "repair_every",
    "sft_batch_size": "sft_batch",
    "control_sample_counts": "untargeted",
}
"""The name in the project API of each `RunConfig` field that has a different one there."""


class RunConfig(BaseModel):
    """The settings of a run. The defaults suit a demonstration on a CPU."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    method: Literal["ada_ift", "rl", "sft", "control"] = Field(
        "ada_ift",
        title="Method",
        description="Ada-IFT is RL that stops to repair what keeps failing. SFT trains on the best sampled answers.",
    )
    steps: int = Field(12, ge=1, le=MAX_STEPS, title="Steps")
    algorithm: Literal["grpo", "dapo"] = Field("grpo", title="RL algorithm")
    reward: Literal["rubric", "answer", "taxonomy"] = Field("rubric", title="Reward")
    length_penalty: float = Field(
        0, ge=0, le=1, title="Length penalty", description="The penalty for a rollout of the maximum length."
    )
    queries_per_step: int = Field(2, ge=1, le=1024, title="Queries per step")
    num_generations: int = Field(4, ge=2, le=64, title="Rollouts per query")
    max_completion_length: int = Field(128, ge=4, le=32_768, title="Max output tokens")
    temperature: float = Field(0.8, gt=0, le=2, title="Temperature")
    learning_rate: float = Field(3e-4, gt=0, le=1, title="Learning rate")
    num_iterations: int = Field(
        1, ge=1, le=8, title="Iterations per batch", description="Clipping has an effect with 2 or more."
    )
    lora_rank: int = Field(16, ge=0, le=512, title="LoRA rank", description="0 trains all weights.")
    process_count: int = Field(1, ge=1, le=16, title="Processes", description="One for each GPU of the worker.")
    per_device_batch_size: int = Field(4, ge=1, le=256, title="Micro-batch size")
    use_vllm: bool = Field(True, title="Sample with vLLM if a GPU worker has it")
    seed: int = Field(0, ge=0, le=2**31, title="Seed")
    snapshot_interval: int = Field(
        0, ge=0, le=MAX_STEPS, title="Steps between snapshots", description="0 takes only the final snapshot."
    )
    window_size: int = Field(2, ge=1, le=10_000, title="Observations per window", description="Use 10 for a real run.")
    failure_threshold: float = Field(0.5, gt=0, le=1, title="Failure rate threshold of a window")
    consecutive_windows: int = Field(3, ge=1, le=1_000, title="Consecutive failing windows")
    repair_interval: int = Field(5, ge=1, le=MAX_STEPS, title="Min steps between repairs")
    repair_samples: int = Field(6, ge=1, le=1_000, title="Failures to rewrite per criterion")
    sft_epochs: int = Field(4, ge=1, le=50, title="Epochs of SFT and of a repair")
    sft_batch_size: int = Field(2, ge=1, le=1024, title="SFT batch size")
    sft_learning_rate: float = Field(5e-4, gt=0, le=1, title="SFT learning rate")
    sft_min_score: float = Field(0.3, ge=0, le=1, title="Min score of a rubric SFT sample")
    rubric_in_thought: bool = Field(False, title="Rubric SFT puts the rubric in the chain of thought")
    control_sample_counts: dict[int, int] = Field(
        {}, description="For a control run: the number of samples to train on, by step."
    )

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        """Reject settings that are each valid but incompatible with one another."""
        if self.rollouts_per_step > MAX_ROLLOUTS:
            raise ValueError(f"A step can have at most {MAX_ROLLOUTS:,} rollouts.")
        if self.rollouts_per_step % self.process_count:
            raise ValueError(
                f"A step's {self.rollouts_per_step} rollouts do not divide among {self.process_count} processes."
            )
        if self.method == "ada_ift" and self.reward == "answer":
            raise ValueError("Ada-IFT needs the rubric's verdicts. Choose rubric RL for the final-answer reward.")
        if self.reward == "taxonomy" and self.method != "rl":
            raise ValueError("The taxonomy's reward is for RL. Choose that method.")
        if self.rubric_in_thought and self.method != "sft":
            raise ValueError("Only rubric SFT can put the rubric in the chain of thought.")
        max_learning_rate = max(self.learning_rate, self.sft_learning_rate)
        if not self.lora_rank and max_learning_rate > MAX_FULL_FINETUNING_LEARNING_RATE:
            raise ValueError(
                "Training all weights at a learning rate above 0.0001 would wreck the model. Try 0.000001."
            )
        return self

    @property
    def display_name(self) -> str:
        if self.method == "rl" and self.reward == "answer":
            return "Final-answer RL"
        if self.method == "rl" and self.reward == "taxonomy":
            return "Taxonomy RL"
        return CHOICE_LABELS[self.method]

    @property
    def rollouts_per_step(self) -> int:
        return self.queries_per_step * self.num_generations

    @property
    def persistence(self) -> PersistenceRule:
        """The rule that decides when a criterion's failures are persistent."""
        return PersistenceRule(self.window_size, self.failure_threshold, self.consecutive_windows)

    @property
    def column_width(self) -> int:
        """The number of steps in one column of the dashboard's heat map."""
        return math.ceil(self.steps / HEATMAP_COLUMN_COUNT)

    def get_column_index(self, step: int) -> int:
        """Return the index of the heat map column that contains `step`, which is counted from 1."""
        return (step - 1) // self.column_width

    def to_api_dict(self) -> dict[str, Any]:
        """Return the settings as JSON values, under their names in the project API."""
        return {API_FIELD_NAMES.get(name, name): value for name, value in self.model_dump(mode="json").items()}


class Preset(NamedTuple):
    label: str
    config: RunConfig


_SINGLE_GPU_CONFIG = RunConfig(
    steps=300,
    algorithm="dapo",
    queries_per_step=8,
    num_generations=8,
    max_completion_length=1024,
    temperature=1,
    learning_rate=1e-5,
    num_iterations=2,
    lora_rank=32,
    snapshot_interval=100,
    window_size=10,
    repair_interval=20,
    repair_samples=32,
    sft_epochs=2,
    sft_batch_size=8,
    sft_learning_rate=5e-5,
    sft_min_score=0.8,
)
_MULTI_GPU_CONFIG = _SINGLE_GPU_CONFIG.model_copy(update={"process_count": 4, "queries_per_step": 32})
_TAXONOMY_CONFIG = RunConfig(method="rl", reward="taxonomy", algorithm="dapo", max_completion_length=256)
_MATHS_CONFIG = _MULTI_GPU_CONFIG.model_copy(update={"max_completion_length": 8192, "per_device_batch_size": 1})
_MEDICINE_CONFIG = _MULTI_GPU_CONFIG.model_copy(
    update={"max_completion_length": 2048, "algorithm": "grpo", "num_iterations": 1}
)

PRESETS = {
    "cpu": Preset("CPU trial", RunConfig()),
    "taxonomy": Preset("Taxonomy trial", _TAXONOMY_CONFIG),
    "gpu": Preset("One GPU", _SINGLE_GPU_CONFIG),
    "gpus": Preset("Several GPUs", _MULTI_GPU_CONFIG),
    "maths": Preset("Maths", _MATHS_CONFIG),
    "medicine": Preset("Medicine", _MEDICINE_CONFIG),
}
