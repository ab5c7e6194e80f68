"""Injects faults in a seeded order during scripted reviews, a judging job and real training of a tiny policy."""

import random
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults.injector import Fault, FaultInjector
from benchmarks.faults.supervisor import TRAINING_SLUG, TRAINING_STEPS, JobSupervisor
from benchmarks.parts import run_parts
from benchmarks.processbench import MATHS_ITEMS, generate_judged_cases
from benchmarks.result import Result, check_maximum
from benchmarks.site.load import start_reviewing_and_judging
from benchmarks.site.reviewers import count_review_violations, print_reviewer_errors, run_reviewers
from benchmarks.sites import call_api, execute_sql, fetch_scalar
from tests.support.scripted_server import ScriptedServer
from tests.support.services import PostgreSql, Redis
from tests.support.site import Site

REPEATS_PER_FAULT = {"team": 9, "embedded": 5}
"""How often each kind of fault is injected, by stack."""
QUERY_COUNT = 600
REVIEWER_COUNT = 5
REVIEW_INTERVAL_SECONDS = 1


def run_benchmark(options: Namespace) -> Iterator[Result]:
    if options.data:
        yield from run_parts({name: partial(measure_stack, name) for name in REPEATS_PER_FAULT}, options)


def measure_stack(stack_name: str, options: Namespace) -> Iterator[Result]:
    """Start the services of `stack_name`, inject its faults under load, and check the stored data."""
    with ExitStack() as exit_stack:
        site = Site(Path(exit_stack.enter_context(TemporaryDirectory())))
        server = ScriptedServer()
        exit_stack.callback(server.stop)
        supervisor = JobSupervisor(site)
        faults = FaultInjector(site, server, supervisor).get_faults()
        if stack_name == "team":
            faults |= _start_team_services(site, exit_stack)
        exit_stack.callback(site.stop)

        cases = generate_judged_cases(options.data, QUERY_COUNT)
        reviewers = start_reviewing_and_judging(site, server, cases, REVIEWER_COUNT)
        supervisor.start_training(server.url)
        with run_reviewers(reviewers, REVIEW_INTERVAL_SECONDS):
            fault_count = _inject_faults(stack_name, faults, supervisor)

        server.delay = 0
        supervisor.wait_for_all_jobs()
        # A second job judges the items that a fault left unscored.
        call_api(site.http, "POST", "p/responses/judge", judge="1").raise_for_status()
        supervisor.wait_for_all_jobs()

        run_count = fetch_scalar(site, "SELECT count(*) FROM training_run")
        submission_count = sum(len(reviewer.acknowledged_submissions) for reviewer in reviewers)
        yield Result(f"{stack_name}: faults, during {submission_count:,} submissions and {run_count} runs", fault_count)
        violation_counts = {
            **count_review_violations(site, reviewers),
            "verdicts duplicated or missing": _count_verdict_violations(site),
            **_count_training_violations(site, run_count),
            "jobs that stopped with no message": supervisor.retry_counts_by_message[""],
        }
        for description, count in violation_counts.items():
            yield check_maximum(f"{stack_name}: {description}", count, 0)
        for message, count in supervisor.retry_counts_by_message.items():
            yield Result(f"{stack_name}: retried after “{message}”", count)
        print_reviewer_errors(reviewers)


def _start_team_services(site: Site, exit_stack: ExitStack) -> dict[str, Fault]:
    """Start a private PostgreSQL and Redis for `site`, which `exit_stack` stops. Return their faults by name."""
    database = PostgreSql().create()
    exit_stack.callback(database.stop)
    redis = Redis().restart_server()
    exit_stack.callback(redis.stop)
    site.env |= {"DATABASE_URL": database.url, "REDIS_URL": redis.url}
    return {
        "crash PostgreSQL": database.restart_server,
        "kill Redis": redis.restart_server,
        "flush Redis": partial(redis.send_command, "flushall"),
    }


def _inject_faults(stack_name: str, faults: dict[str, Fault], supervisor: JobSupervisor) -> int:
    """Inject `faults` repeatedly in a seeded order, retrying stopped jobs after each. Return the number injected."""
    generator = random.Random(0)
    fault_names = list(faults) * REPEATS_PER_FAULT[stack_name]
    generator.shuffle(fault_names)
    for number, fault_name in enumerate(fault_names, start=1):
        print(stack_name, number, fault_name, file=sys.stderr)
        faults[fault_name]()
        time.sleep(generator.uniform(0.5, 4))
        supervisor.recover_jobs()
    return len(fault_names)


def _count_verdict_violations(site: Site) -> int:
    """Count the scripted judge's duplicate and missing verdicts. Each item should have exactly one."""
    counts_per_item = execute_sql(
        site,
        "SELECT count(*) FROM judging_verdict JOIN judging_judge judge ON judge.id = judge_id "
        "WHERE judge.project_id = 1 AND judge.model = 'scripted' GROUP BY response_id, item_version_id",
    )
    duplicate_count = sum(count - 1 for (count,) in counts_per_item)
    missing_count = QUERY_COUNT * len(MATHS_ITEMS) - len(counts_per_item)
    return duplicate_count + missing_count


def _count_training_violations(site: Site, run_count: int) -> dict[str, int]:
    """Count the runs with wrong step numbers, and those whose cached statistics differ from rebuilt ones."""
    cached_runs = _fetch_runs(site, run_count)
    execute_sql(site, "DELETE FROM training_failurestatisticscache RETURNING id")
    rebuilt_runs = _fetch_runs(site, run_count)
    expected_numbers = list(range(1, TRAINING_STEPS + 1))
    misnumbered_runs = [run for run in cached_runs if [step["number"] for step in run["steps"]] != expected_numbers]
    stale_runs = [cached for cached, rebuilt in zip(cached_runs, rebuilt_runs, strict=True) if cached != rebuilt]
    return {
        "runs with a step duplicated or missing": len(misnumbered_runs),
        "runs whose failure statistics differ when rebuilt": len(stale_runs),
    }


def _fetch_runs(site: Site, run_count: int) -> list[dict]:
    return [call_api(site.http, "GET", f"{TRAINING_SLUG}/runs/{number}").json() for number in range(1, run_count + 1)]
