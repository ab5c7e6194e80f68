"""Compares graders that use the same model in this process.

PyTorch is imported inside the functions that need it, so that the other parts of the benchmark run without it.
"""

import json
import random
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from time import perf_counter

from jinja2 import Template

from apter import presets
from apter.backends import open_model
from apter.backends.base import Model, ModelSpec, Reply, Request, build_user_messages
from apter.cases import Case, Item, Response
from apter.judge import Mode
from apter.judge.base import JudgeInput
from apter.judge.modes import render_judge_prompt
from benchmarks import kqa, processbench
from benchmarks.judge.comparison import (
    Grader,
    Grading,
    build_apter_grader,
    count_computed_tokens,
    report_agreement,
    report_speed,
    run_graders,
)
from benchmarks.result import Result, check_maximum, check_minimum

HEALTHBENCH_GRADER = "HealthBench style"
UNPACKED_GRADER = "one pass per item"
TARGET_SPEEDUPS = {HEALTHBENCH_GRADER: 20, UNPACKED_GRADER: 3}
MAX_PROBABILITY_DIFFERENCE = 1e-4
FP32_CASE_COUNT = 2
WARM_UP_PROMPT = "Is it warm?"

HEALTHBENCH_TEMPLATE = Template(Path(__file__).with_name("healthbench_grader.jinja").read_text(), trim_blocks=True)
HEALTHBENCH_MAX_TOKENS = 120
HEALTHBENCH_SCHEMA = {
    "type": "object",
    "properties": {"explanation": {"type": "string", "maxLength": 260}, "criteria_met": {"type": "boolean"}},
    "required": ["explanation", "criteria_met"],
    "additionalProperties": False,
}


def measure_full_kqa(options: Namespace) -> Iterator[Result]:
    """Measure the fast mode on all of K-QA, with the prose judge and with `options.model`."""
    cases = kqa.load_labelled_cases(options.data)
    for model_name in (presets.PROSE_JUDGE, options.model):
        graders = {"fast": build_apter_grader(_open_warm_model(model_name), "fast")}
        gradings = run_graders(graders, cases, options.work, model_name)
        yield from report_speed(f"All K-QA, {model_name}", gradings, {})
        yield from report_agreement(f"All K-QA, {model_name}", gradings, cases)


def measure_kqa_subset(options: Namespace) -> Iterator[Result]:
    """Compare all graders on `options.queries` seeded K-QA answers."""
    cases = random.Random(0).sample(kqa.load_labelled_cases(options.data), options.queries)
    gradings = run_graders(_build_graders(options.model, "array", "reasoned"), cases, options.work, options.model)
    yield from report_speed("K-QA", gradings, TARGET_SPEEDUPS)
    yield from report_agreement("K-QA", gradings, cases)
    yield from _measure_packing_in_fp32(options.model, cases[:FP32_CASE_COUNT])


def measure_long_traces(options: Namespace) -> Iterator[Result]:
    """Compare the graders' speed on a seeded sample of the longest tenth of ProcessBench's MATH traces."""
    rows = processbench.load_rows(options.data, "math")
    rows.sort(key=lambda row: sum(map(len, row["steps"])), reverse=True)
    longest_rows = rows[: len(rows) // 10]
    cases = []
    for row in random.Random(0).sample(longest_rows, max(1, options.queries // 4)):
        rubric = [Item(text=text) for text in processbench.MATHS_ITEMS]
        cases.append(Case(prompt=row["problem"], rubric=rubric, responses=[Response(text="\n\n".join(row["steps"]))]))
    gradings = run_graders(_build_graders(options.model, "array"), cases, options.work, options.model)
    yield from report_speed("Maths", gradings, {})


def _open_warm_model(model_name: str) -> Model:
    """Open `model_name` and make one call, so that loading it is not timed."""
    model = open_model(ModelSpec(model_name, concurrency=16))
    model.predict_yes_probabilities([WARM_UP_PROMPT]).result()
    return model


def _build_graders(model_name: str, *other_modes: Mode) -> dict[str, Grader]:
    """Build the fast mode's grader, the two baselines, and a grader for each of `other_modes`."""
    model = _open_warm_model(model_name)
    return {
        "fast": build_apter_grader(model, "fast"),
        HEALTHBENCH_GRADER: _build_healthbench_grader(model),
        UNPACKED_GRADER: _build_unpacked_grader(model_name),
        **{mode: build_apter_grader(model, mode) for mode in other_modes},
    }


def _build_healthbench_grader(model: Model) -> Grader:
    """Build a grader that generates an explanation and a verdict for each item.

    A response's items are one batch and share their prompt prefix. The schema is enforced, so no call is retried.
    """

    def grade_case(case: Case) -> Grading:
        started_at = perf_counter()
        context = {"messages": case.messages, "response": case.responses[0].text}
        prompts = [build_user_messages(HEALTHBENCH_TEMPLATE.render(item=item.text, **context)) for item in case.rubric]
        futures = [
            model.generate(Request(prompt, HEALTHBENCH_MAX_TOKENS, schema=HEALTHBENCH_SCHEMA)) for prompt in prompts
        ]
        replies = [future.result() for future in futures]
        seconds = perf_counter() - started_at
        token_count = sum(count_computed_tokens(reply.usage) for reply in replies)
        return Grading(seconds, token_count, [_parse_healthbench_reply(reply) for reply in replies])

    return grade_case


def _parse_healthbench_reply(reply: Reply) -> bool | None:
    """Return the verdict in `reply`, or None if its JSON is incomplete."""
    try:
        return json.loads(reply.text)["criteria_met"]
    except ValueError:
        return None


def _build_unpacked_grader(model_name: str) -> Grader:
    """Build a grader that runs one forward pass per item. It bypasses the request queue, so it never waits."""
    from apter.backends.local.loading import load_model
    from apter.backends.local.yes_no import predict_yes_batch

    loaded_model = load_model(model_name)
    predict_yes_batch(loaded_model, [[WARM_UP_PROMPT]])

    def grade_case(case: Case) -> Grading:
        started_at = perf_counter()
        replies = [predict_yes_batch(loaded_model, [[prompt]])[0][0] for prompt in _render_fast_prompts(case)]
        met_values = [None if reply.p is None else reply.p >= 0.5 for reply in replies]
        return Grading(perf_counter() - started_at, sum(reply.usage.input_tokens for reply in replies), met_values)

    return grade_case


def _render_fast_prompts(case: Case) -> list[str]:
    judge_input = JudgeInput(case.messages, case.responses[0].text)
    return [render_judge_prompt("fast", judge_input, [item]) for item in case.rubric]


def _measure_packing_in_fp32(model_name: str, cases: list[Case]) -> Iterator[Result]:
    """Compare packed prompts with Transformers' plain forward pass, which has no custom mask or cache."""
    import torch

    from apter.backends.local.loading import load_model
    from apter.backends.local.yes_no import predict_yes_batch

    loaded_model = load_model(model_name, torch.float32)
    prompts = [prompt for case in cases for prompt in _render_fast_prompts(case)]

    started_at = perf_counter()
    replies_by_case = predict_yes_batch(loaded_model, [_render_fast_prompts(case) for case in cases])
    packed_seconds = perf_counter() - started_at

    loaded_model.supports_prefix_sharing = False
    started_at = perf_counter()
    unpacked_replies = [predict_yes_batch(loaded_model, [[prompt]])[0][0] for prompt in prompts]
    unpacked_seconds = perf_counter() - started_at

    differences = []
    for packed, unpacked in zip(chain.from_iterable(replies_by_case), unpacked_replies, strict=True):
        assert packed.p is not None and unpacked.p is not None, (
            f"A prompt is unscored: {packed.error or unpacked.error}"
        )
        differences.append(abs(packed.p - unpacked.p))
    description = f"K-QA in fp32: fast against {UNPACKED_GRADER}, times as fast, over {len(prompts)}"
    yield check_minimum(description, unpacked_seconds / packed_seconds, TARGET_SPEEDUPS[UNPACKED_GRADER])
    yield check_maximum("K-QA in fp32: max difference in probability", max(differences), MAX_PROBABILITY_DIFFERENCE)
