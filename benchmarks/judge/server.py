"""The judge against autorubric, through one llama-server that was started with `--metrics`."""

import json
import os
import random
import re
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import httpx2

from apter.backends import connect
from apter.backends.base import ModelSpec
from apter.cases import Case
from benchmarks import kqa
from benchmarks.judge.comparison import Grader, Grading, build_apter_grader, report_agreement, report_speed, run_graders
from benchmarks.result import Result

DRIVER_PATH = Path(__file__).with_name("autorubric_driver.py")
TARGET_SPEEDUPS = {"autorubric": 15}
TOKEN_COUNTER_PATTERN = re.compile(r"^llamacpp:(?:prompt_tokens|tokens_predicted)_total (\S+)", re.MULTILINE)


def measure_on_server(options: Namespace) -> Iterator[Result]:
    if not (options.base_url and options.peer_python):
        return
    server_url = options.base_url.removesuffix("/v1")
    slot_count = httpx2.get(f"{server_url}/props").json()["total_slots"]
    model = connect(ModelSpec(options.model, options.base_url, concurrency=slot_count))
    case_count = max(1, options.queries // 4)
    warm_up_case, *cases = random.Random(0).sample(kqa.load_labelled_cases(options.data), 1 + case_count)
    warm_up_case.rubric = warm_up_case.rubric[:1]

    command = [options.peer_python, "-P", DRIVER_PATH, options.base_url, str(slot_count)]
    # Without this variable, LiteLLM downloads a price list when it is imported.
    environment = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as driver:
        graders = {
            "fast": build_apter_grader(model, "fast"),
            "array": build_apter_grader(model, "array"),
            "autorubric": _build_autorubric_grader(driver, "per_criterion"),
            "autorubric in one call": _build_autorubric_grader(driver, "per_item"),
        }
        server_graders = {name: _wrap_grader(grader, server_url, warm_up_case) for name, grader in graders.items()}
        gradings = run_graders(server_graders, cases, options.work, model.spec.capabilities.revision)
    yield from report_speed("llama-server", gradings, TARGET_SPEEDUPS)
    yield from report_agreement("llama-server", gradings, cases)


def _wrap_grader(grader: Grader, server_url: str, warm_up_case: Case) -> Grader:
    """Make `grader` fill the prompt cache with its instructions first, and take its token count from the server."""

    def grade_case(case: Case) -> Grading:
        grader(warm_up_case)
        initial_token_count = _fetch_token_count(server_url)
        grading = grader(case)
        return grading._replace(computed_tokens=_fetch_token_count(server_url) - initial_token_count)

    return grade_case


def _fetch_token_count(server_url: str) -> int:
    """Return the input and output tokens that the server has computed since it started."""
    metrics_text = httpx2.get(f"{server_url}/metrics").text
    return round(sum(map(float, TOKEN_COUNTER_PATTERN.findall(metrics_text))))


def _build_autorubric_grader(driver: subprocess.Popen[str], llm_calls: str) -> Grader:
    """Build a grader that sends each case to the `driver` process, with autorubric's setting `llm_calls`."""

    def grade_case(case: Case) -> Grading:
        request = {
            "llm_calls": llm_calls,
            "query": case.question,
            "response": case.responses[0].text,
            "items": [item.text for item in case.rubric],
        }
        print(json.dumps(request), file=driver.stdin, flush=True)
        assert driver.stdout is not None
        return Grading(computed_tokens=0, **json.loads(driver.stdout.readline()))

    return grade_case
