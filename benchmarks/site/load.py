"""Concurrent reviewers who each finish a task every two seconds, while a judging job runs on the scripted server."""

import os
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from statistics import quantiles

from benchmarks.processbench import generate_judged_cases
from benchmarks.result import Result, check_maximum
from benchmarks.site.reviewers import ScriptedReviewer, count_review_violations, print_reviewer_errors, run_reviewers
from benchmarks.sites import (
    add_server_model,
    call_api,
    create_temporary_site,
    fetch_scalar,
    import_cases,
    use_default_job_lease,
)
from tests.support.scripted_server import ScriptedServer
from tests.support.site import Site, create_temporary_database

REVIEWER_COUNTS = {"PostgreSQL": 30, "SQLite": 5}
DURATION_SECONDS = 60
REVIEW_INTERVAL_SECONDS = 2
OVERLAP = 2


def measure_load(options: Namespace) -> Iterator[Result]:
    with create_temporary_database() as database_url:
        yield from _measure_database(
            "PostgreSQL", options, DATABASE_URL=database_url, REDIS_URL=os.environ["REDIS_URL"]
        )
    yield from _measure_database("SQLite", options)


def start_reviewing_and_judging(
    site: Site, server: ScriptedServer, cases: Iterable[dict], reviewer_count: int
) -> list[ScriptedReviewer]:
    """Start `site` with `cases` and a job that judges them on `server`. Return its signed-in reviewers."""
    site.run_command("migrate").check_returncode()
    import_cases(site, cases)
    site.start_server().sign_up()
    if "REDIS_URL" in site.env:
        site.start_command("worker")
    reviewers = [ScriptedReviewer(site, f"reviewer-{index}") for index in range(reviewer_count)]
    call_api(site.http, "PATCH", "p/desk", overlap=OVERLAP).raise_for_status()
    add_server_model(site, "scripted", server.url, concurrency=4)
    server.delay = 0.4
    call_api(site.http, "POST", "p/responses/judge", judge="1").raise_for_status()
    return reviewers


def _measure_database(database_name: str, options: Namespace, **settings: str) -> Iterator[Result]:
    """Measure the reviewers' latency and errors on a site with the environment variables `settings`."""
    reviewer_count = REVIEWER_COUNTS[database_name]
    with ExitStack() as exit_stack:
        server = ScriptedServer()
        exit_stack.callback(server.stop)
        site = exit_stack.enter_context(create_temporary_site(**settings))
        use_default_job_lease(site)
        cases = generate_judged_cases(options.data, options.tasks)
        reviewers = start_reviewing_and_judging(site, server, cases, reviewer_count)
        server.delay = 0.1
        with run_reviewers(reviewers, REVIEW_INTERVAL_SECONDS):
            time.sleep(DURATION_SECONDS)
        job_state = site.get_latest_job("p")["state"]
        assert job_state == "running", f"The judging job is {job_state}, but must outlast the reviews. Raise --tasks."

        review_count = fetch_scalar(site, "SELECT count(*) FROM annotation_review WHERE state = 'done'")
        workload = f"{reviewer_count} reviewers in {DURATION_SECONDS} s, during {len(server.requests):,} calls"
        yield Result(f"{database_name}: tasks completed by {workload}", review_count)
        for request_name in ("next", "submit"):
            latencies_ms = [latency for reviewer in reviewers for latency in reviewer.latencies_ms[request_name]]
            cut_points = quantiles(latencies_ms, n=20)
            median_ms = cut_points[9]
            p95_ms = cut_points[18]
            yield Result(f"{database_name}: {request_name}, ms at p95 (median {median_ms:.0f})", p95_ms)
        violation_counts = count_review_violations(site, reviewers)
        violation_counts["outages"] = sum(reviewer.outage_count for reviewer in reviewers)
        for description, count in violation_counts.items():
            yield check_maximum(f"{database_name}: {description}", count, 0)
        print_reviewer_errors(reviewers)
