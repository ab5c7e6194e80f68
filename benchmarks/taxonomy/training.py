"""A few real DAPO steps on the mined taxonomy's reward, through a site."""

import json
from argparse import Namespace
from collections.abc import Iterator

from apter.cases import Case
from apter.training.config import RunConfig
from benchmarks.result import Result
from benchmarks.taxonomy.mining import load_or_mine_taxonomy
from benchmarks.training.project import open_project

QUERY_COUNT = 20
CONFIG = RunConfig(
    method="rl", reward="taxonomy", algorithm="dapo", steps=3, max_completion_length=192, length_penalty=0.1
)


def measure_training(options: Namespace) -> Iterator[Result]:
    lines = (options.data / "gsm8k" / "test.jsonl").read_text().splitlines()[-QUERY_COUNT:]
    cases = [Case(prompt=json.loads(line)["question"]) for line in lines]
    taxonomy, _ = load_or_mine_taxonomy(options)
    config = CONFIG.model_copy(update={"steps": options.steps or CONFIG.steps})
    with open_project(options.work / "taxonomy-run", cases) as project:
        project.site.post("/p/p/taxonomy/import/", files={"file": ("taxonomy.json", taxonomy.to_json())})
        project.site.post("/p/p/taxonomy/versions/1/", approve="")
        judge_id = project.add_model(f"{options.model}@{options.base_url}")
        run = project.train_policy("dapo", config, judge=judge_id, policy=project.add_model(options.policy))
    for step in run["steps"]:
        yield Result(f"Step {step['number']}, mean reward ({step['unscored']} unscored)", step["reward"])
    modes = run["criteria"]
    yield Result("Modes in the diagnostics", len(modes))
    yield Result("Modes detected in at least one rollout", sum(1 for mode in modes if mode["failures"]["hits"]))
