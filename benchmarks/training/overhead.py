"""The duration of a run's steps, against a plain GRPO trainer with the same settings, seed and reward."""

import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from apter.cases import Case
from apter.scoring import score
from apter.training.config import RunConfig
from benchmarks import kqa
from benchmarks.result import Result, check_maximum
from benchmarks.training.methods import RUBRIC
from benchmarks.training.project import open_project

CONFIG = RunConfig(method="rl", steps=9)
MAX_DIAGNOSTICS_FRACTION = 0.02
SECONDS_PER_DAY = 86_400
STEP_LOG_PATTERN = re.compile(r"(\d+):(\d+):(\d+) Step \d+: .* judging ([\d.]+) s, diagnostics ([\d.]+) s")


class StepTiming(NamedTuple):
    seconds_since_midnight: float
    judging_seconds: float
    diagnostics_seconds: float


def measure_overhead(options: Namespace) -> Iterator[Result]:
    """Train on rule items only, so that the plain trainer can compute the reward and no judge hides the overhead."""
    if not options.data:
        return
    overrides = {"rubric": [item for item in RUBRIC if "rule" in item], "status": "approved"}
    cases = [Case.model_validate(case.model_dump() | overrides) for case in kqa.load_questions(options.data)]
    with TemporaryDirectory() as directory:
        with open_project(Path(directory), cases) as project:
            policy_id = project.add_model(options.policy)
            project.train_policy("overhead", CONFIG, policy=policy_id, judge=policy_id)
            steps = _parse_step_timings(project.site.http.get("/p/p/runs/1/").text)
        plain_seconds = _time_plain_step(options.policy, cases, Path(directory) / "plain")

    diagnostics_fraction = fmean(step.diagnostics_seconds for step in steps) / plain_seconds
    judging_fraction = fmean(step.judging_seconds for step in steps) / plain_seconds
    timestamps = [step.seconds_since_midnight for step in steps]
    step_seconds = fmean((end - start) % SECONDS_PER_DAY for start, end in pairwise(timestamps))
    measure = f"Diagnostics, as a fraction of a plain step of {plain_seconds:.1f} s"
    yield check_maximum(measure, diagnostics_fraction, MAX_DIAGNOSTICS_FRACTION)
    yield Result("Scoring through the site, as a fraction of a plain step", judging_fraction)
    yield Result("A whole step, checkpoints included, over a plain step", step_seconds / plain_seconds)


def _parse_step_timings(run_page: str) -> list[StepTiming]:
    """Parse the trainer's log lines in the HTML of `run_page`."""
    timings = []
    for groups in STEP_LOG_PATTERN.findall(run_page):
        hours, minutes, seconds, judging_seconds, diagnostics_seconds = map(float, groups)
        timings.append(StepTiming(3600 * hours + 60 * minutes + seconds, judging_seconds, diagnostics_seconds))
    return timings


def _time_plain_step(policy_name: str, cases: list[Case], output_directory: Path) -> float:
    """Train `policy_name` with TRL's `GRPOTrainer`, and return the mean seconds between its reward calls."""
    # Importing PyTorch takes seconds and memory, which the other parts do not need.
    from datasets import Dataset
    from transformers import set_seed
    from trl import GRPOTrainer

    from apter.backends.local.loading import load_model
    from apter.training.trainer import build_grpo_config, build_lora_config

    timestamps = []
    weighted_rules = [(item.weight, item.rule) for item in cases[0].rubric if item.rule]

    def compute_rewards(completions: list[list[dict]], **_: object) -> list[float | None]:
        timestamps.append(perf_counter())
        rewards = []
        for messages in completions:
            text = messages[-1]["content"]
            rewards.append(score((weight, rule.check_response(text, "")) for weight, rule in weighted_rules))
        return rewards

    set_seed(CONFIG.seed)
    loaded_model = load_model(policy_name)
    trainer = GRPOTrainer(
        loaded_model.model,
        compute_rewards,
        build_grpo_config(CONFIG, output_directory),
        Dataset.from_list([{"prompt": case.messages} for case in cases]),
        processing_class=loaded_model.tokenizer,
        peft_config=build_lora_config(CONFIG),
    )
    trainer.train()
    return (timestamps[-1] - timestamps[0]) / (len(timestamps) - 1)
