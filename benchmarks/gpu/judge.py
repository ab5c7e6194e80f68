"""The local judge's throughput, against a plain batched forward pass of the same model."""

import random
from argparse import Namespace
from collections.abc import Iterator
from statistics import median
from time import perf_counter
from unittest.mock import patch

import torch

from apter.backends import connect
from apter.backends.base import ModelSpec, build_user_messages
from apter.backends.local.loaded_model import LoadedModel
from apter.backends.local.packing import build_prefix_tree
from apter.cases import Case, Item, Response
from apter.judge import Judge
from apter.judge.base import JudgeInput
from apter.judge.files import judge_cases
from apter.judge.modes import render_judge_prompt
from benchmarks.gpu.random_models import build_random_model, generate_text, get_device_name
from benchmarks.result import Result

ROLLOUTS_PER_QUERY = 8
ITEMS_PER_QUERY = 10
REFERENCE_BATCH_SHAPE = (8, 1024)
REFERENCE_REPEAT_COUNT = 5
TARGET_FRACTION = 0.8


def measure_judge(shape_name: str, options: Namespace) -> Iterator[Result]:
    loaded_model = build_random_model(shape_name)
    warm_up_case, *cases = build_cases(options.queries + 1)
    distinct_token_count = sum(count_distinct_tokens(loaded_model, case) for case in cases)
    time_judge(loaded_model, shape_name, [warm_up_case])
    judge_rate = distinct_token_count / time_judge(loaded_model, shape_name, cases)

    label = f"{shape_name} ({get_device_name()})"
    yield Result(f"{label}: the judge, distinct tokens a second", judge_rate)
    yield Result(f"{label}: a plain forward pass, tokens a second", measure_forward_rate(loaded_model))
    if torch.cuda.is_available():
        # The layers share one compiled graph, which takes seconds where the whole model takes minutes.
        for layer in loaded_model.model.base_model.layers:
            layer.compile()
        compiled_rate = measure_forward_rate(loaded_model)
        fraction = judge_rate / compiled_rate
        yield Result(f"{label}: a compiled forward pass, tokens a second", compiled_rate)
        yield Result(f"{label}: the judge's fraction of that", fraction, TARGET_FRACTION, fraction >= TARGET_FRACTION)


def build_cases(query_count: int) -> list[Case]:
    """Build seeded queries, each with a rubric and a group of rollouts of 200 to 600 words."""
    generator = random.Random(1)
    return [
        Case(
            prompt=generate_text(generator, 60),
            rubric=[Item(text=generate_text(generator, generator.randint(8, 24))) for _ in range(ITEMS_PER_QUERY)],
            responses=[
                Response(text=generate_text(generator, generator.randint(200, 600))) for _ in range(ROLLOUTS_PER_QUERY)
            ],
        )
        for _ in range(query_count)
    ]


def count_distinct_tokens(loaded_model: LoadedModel, case: Case) -> int:
    """Count the tokens in the judge's prompts for `case`, with every shared prefix counted once."""
    rows = []
    for response in case.responses:
        for item in case.rubric:
            prompt = render_judge_prompt("fast", JudgeInput(case.messages, response.text), [item])
            rows.append(loaded_model.encode_prompt(build_user_messages(prompt), max_new_tokens=1))
    return len(build_prefix_tree(rows).tokens)


def time_judge(loaded_model: LoadedModel, model_name: str, cases: list[Case]) -> float:
    """Return the seconds that the library takes to judge `cases`, from their text to their verdicts."""
    with patch("apter.backends.local.model.load_model", return_value=loaded_model):
        judge = Judge(connect(ModelSpec(model_name)), "fast")
        started_at = perf_counter()
        for _ in judge_cases(cases, judge, model_name):
            pass
        return perf_counter() - started_at


@torch.inference_mode()
def measure_forward_rate(loaded_model: LoadedModel) -> float:
    """Return the median tokens a second of a forward pass with no padding, no cache and logits for the last token."""
    model = loaded_model.model
    input_ids = torch.randint(len(loaded_model.tokenizer), REFERENCE_BATCH_SHAPE, device=model.device)
    durations = []
    for _ in range(1 + REFERENCE_REPEAT_COUNT):
        started_at = perf_counter()
        # Reading a value waits for the GPU.
        model(input_ids, use_cache=False, logits_to_keep=1).logits.sum().item()
        durations.append(perf_counter() - started_at)
    return input_ids.numel() / median(durations[1:])
