"""The dashboards' latency for a long run over many criteria, against a short run. Failure counts are random."""

import json
import random
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from apter.cases import Case, Item
from apter.training.config import RunConfig
from benchmarks.result import Result, compare_latencies
from benchmarks.sites import connect_to_sqlite, publish_framework
from benchmarks.timing import time_get_request
from benchmarks.training.project import open_project
from tests.support.site import Site


class RunSize(NamedTuple):
    step_count: int
    criterion_count: int


SMALL_RUN = RunSize(step_count=50, criterion_count=10)
LARGE_RUN = RunSize(step_count=5_000, criterion_count=200)
QUERY_COUNT = 2_000
ITEMS_PER_QUERY = 5
QUERIES_PER_STEP = 32
ROLLOUTS_PER_QUERY = 8
REPEAT_COUNT = 7
PAGES = ["", "dashboard/", "dashboard/?all=1", "runs/1/", "runs/1/rollouts/?criterion=K1"]
ONE_STEP_CONFIG = RunConfig(method="rl", steps=1, max_completion_length=4)
INSERT_STEP_SQL = """
    INSERT INTO training_step (
        run_id, number, batch_key, mean_reward, mean_tokens, rollout_count, unscored_count, truncated_count,
        gated_criteria, failure_counts
    )
    VALUES (1, ?, '', ?, 3, ?, 0, 0, '[]', ?)
"""


def measure_page_latency(options: Namespace) -> Iterator[Result]:
    yield from compare_latencies(_measure_run(options.policy, SMALL_RUN), _measure_run(options.policy, LARGE_RUN))


def _measure_run(policy_name: str, size: RunSize) -> dict[str, float]:
    """Train one real step, extend the run to `size` in the database, and return the pages' milliseconds by name."""
    generator = random.Random(0)
    cases = [_generate_case(generator, index, size.criterion_count) for index in range(QUERY_COUNT)]
    criteria = [
        {
            "id": f"K{index}",
            "subdomain": f"Field {index // 50}",
            "capability": f"Skill {index // 10}",
            "name": f"Criterion {index}",
        }
        for index in range(size.criterion_count)
    ]
    with TemporaryDirectory() as directory, open_project(Path(directory), cases) as project:
        site = project.site
        model_id = project.add_model(policy_name)
        publish_framework(site, criteria)
        project.train_policy("short", ONE_STEP_CONFIG, policy=model_id, judge=model_id)
        _insert_steps(site, size.step_count, cases, generator)

        # This request rebuilds the failure statistics, as the first one after a defect or a resume does.
        latencies_ms = {"The first page after a defect or a resume": time_get_request(site.http, "/p/p/dashboard/")}
        for page in PAGES:
            durations = [time_get_request(site.http, f"/p/p/{page}") for _ in range(REPEAT_COUNT)]
            latencies_ms[f"GET /{page}"] = median(durations)
        return latencies_ms


def _generate_case(generator: random.Random, case_index: int, criterion_count: int) -> Case:
    criterion_ids = [f"K{index}" for index in generator.sample(range(criterion_count), ITEMS_PER_QUERY)]
    rubric = [Item(text=criterion_id, criterion=criterion_id) for criterion_id in criterion_ids]
    return Case(prompt=f"Query {case_index}", status="approved", rubric=rubric)


def _insert_steps(site: Site, step_count: int, cases: list[Case], generator: random.Random) -> None:
    """Add random steps 2 to `step_count` to the only run of `site`, and delete its cached failure statistics."""
    rollout_count = QUERIES_PER_STEP * ROLLOUTS_PER_QUERY
    rows = (
        (number, generator.random(), rollout_count, json.dumps(_generate_failure_counts(generator, cases)))
        for number in range(2, step_count + 1)
    )
    with closing(connect_to_sqlite(site)) as connection, connection:
        connection.execute("UPDATE training_run SET settings = json_set(settings, '$.steps', ?)", [step_count])
        connection.execute("DELETE FROM training_failurestatisticscache")
        connection.executemany(INSERT_STEP_SQL, rows)


def _generate_failure_counts(generator: random.Random, cases: list[Case]) -> list[list]:
    """Generate a value of `Step.failure_counts`: rows of criterion ID, rubric ID, failed and all rollouts."""
    rows = []
    for case_index in generator.sample(range(len(cases)), QUERIES_PER_STEP):
        for item in cases[case_index].rubric:
            rows.append([item.criterion, case_index + 1, generator.randint(0, ROLLOUTS_PER_QUERY), ROLLOUTS_PER_QUERY])
    return rows
