"""One step of the real trainer under the preset for one GPU, with a repair and a snapshot. The rewards are scripted."""

import random
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import torch

from apter.backends.base import build_user_messages
from apter.training.config import PRESETS
from apter.training.protocol import Batch, RolloutScore, RunInputs, RunQuery, SftSample, StepReport, StepResponse
from apter.training.run import train_policy
from benchmarks.gpu.random_models import build_random_model, generate_text, get_device_name
from benchmarks.result import Result

CPU_CONFIG_OVERRIDES = {"queries_per_step": 2, "num_generations": 2, "max_completion_length": 8, "repair_samples": 2}


class ScriptedSite:
    """Stands in for the trainer's client. It requests a repair, and records when each phase of the step ends."""

    def __init__(self, inputs: RunInputs) -> None:
        self._inputs = inputs
        self._generator = random.Random(0)
        self.phase_end_times: dict[str, float] = {}
        self.mean_rollout_tokens = 0.0

    def get_inputs(self) -> RunInputs:
        return self._inputs

    def score_batch(self, batch: Batch) -> tuple[str, list[RolloutScore]]:
        self.phase_end_times["set-up and sampling"] = perf_counter()
        return "batch", [RolloutScore(score=self._generator.random()) for _ in batch.rollouts]

    def report_step(self, step: int, report: StepReport) -> StepResponse:
        self.mean_rollout_tokens = report.mean_tokens
        return StepResponse(has_sft_samples=True)

    def wait_for_sft_samples(self, step: int) -> list[SftSample]:
        self.phase_end_times["updates"] = perf_counter()
        query_id = self._inputs.queries[0].id
        sample_count = self._inputs.config.repair_samples
        return [SftSample(query=query_id, text=generate_text(self._generator, 300)) for _ in range(sample_count)]

    def upload_snapshot(self, step: int, archive_path: Path) -> None:
        self.phase_end_times["the repair and the snapshot"] = perf_counter()


def measure_training_step(shape_name: str, options: Namespace) -> Iterator[Result]:
    """Random weights almost never end a rollout, so this measures the preset's worst case."""
    has_gpu = torch.cuda.is_available()
    overrides = {"steps": 1} if has_gpu else {"steps": 1} | CPU_CONFIG_OVERRIDES
    config = PRESETS["gpu"].config.model_copy(update=overrides)
    generator = random.Random(2)
    queries = [
        RunQuery(id=str(index), prompt=build_user_messages(generate_text(generator, 60)))
        for index in range(config.queries_per_step)
    ]
    site = ScriptedSite(RunInputs(policy=shape_name, config=config, queries=queries, provenance={}))
    policy = build_random_model(shape_name)
    if has_gpu:
        torch.cuda.reset_peak_memory_stats()

    phase_started_at = perf_counter()
    with TemporaryDirectory() as run_directory, patch("apter.training.run.load_model", return_value=policy):
        train_policy(site, site.get_inputs(), Path(run_directory))

    label = f"{shape_name} ({get_device_name()})"
    yield Result(f"{label}: mean tokens in each of {config.rollouts_per_step} rollouts", site.mean_rollout_tokens)
    for phase, ended_at in site.phase_end_times.items():
        yield Result(f"{label}: seconds for {phase}", ended_at - phase_started_at)
        phase_started_at = ended_at
    if has_gpu:
        yield Result(f"{label}: peak GPU memory, GiB", torch.cuda.max_memory_allocated() / 1024**3)
