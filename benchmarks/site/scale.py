"""Every page at two project sizes. The two databases, apter_pages_SIZE, are reused by the next run."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

import psycopg

from benchmarks.processbench import generate_judged_cases
from benchmarks.result import Result
from benchmarks.site.crawler import PageCost
from benchmarks.sites import import_cases, use_default_job_lease
from tests.support.site import Site

SCALE_FACTOR = 10
MAX_SLOWDOWN = 2
RESPONSES_PER_CASE = 4
LABELLED_CASE_INTERVAL = 10


def measure_scaling(options: Namespace) -> Iterator[Result]:
    """Compare each page's latency and SQL query count on `options.tasks` cases and on `SCALE_FACTOR` times as many."""
    small_site = _get_or_create_site(options, options.tasks)
    large_site = _get_or_create_site(options, SCALE_FACTOR * options.tasks)
    small_costs = _run_crawler(small_site)
    large_costs = _run_crawler(large_site)
    for page_name, small in small_costs.items():
        if page_name not in large_costs:
            continue
        large = large_costs[page_name]
        slowdown = large.median_ms / small.median_ms
        measure = (
            f"{page_name}: {large.median_ms:.0f} ms and {large.sql_query_count} SQL queries "
            f"against {small.median_ms:.0f} and {small.sql_query_count}, times as long"
        )
        is_met = slowdown <= MAX_SLOWDOWN and large.sql_query_count <= small.sql_query_count
        yield Result(measure, slowdown, MAX_SLOWDOWN, is_met)


def _get_or_create_site(options: Namespace, case_count: int) -> Site:
    """Return a site whose project has `case_count` cases. Create its database unless an earlier run did."""
    server_url = os.environ["DATABASE_URL"]
    database_name = f"apter_pages_{case_count}"
    database_url = urlsplit(server_url)._replace(path=database_name).geturl()
    directory = options.work.resolve() / database_name
    directory.mkdir(exist_ok=True)
    site = Site(directory, DATABASE_URL=database_url)
    use_default_job_lease(site)
    marker_path = directory / "ready"
    if marker_path.exists():
        site.run_command("migrate").check_returncode()
        return site

    with psycopg.connect(server_url, autocommit=True) as connection, suppress(psycopg.errors.DuplicateDatabase):
        connection.execute(f"CREATE DATABASE {database_name}")
    site.run_command("migrate").check_returncode()
    import_cases(site, map(_add_labels, generate_judged_cases(options.data, case_count, RESPONSES_PER_CASE)))
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
    marker_path.touch()
    return site


def _add_labels(case: dict) -> dict:
    """Label the first response of every tenth `case`, in agreement with about 95% of the judge's verdicts."""
    if int(case["id"]) % LABELLED_CASE_INTERVAL == 0:
        verdicts = case["responses"][0]["verdicts"]
        labels = [{"item": verdict["item"], "reviewer": "drawn", "met": verdict["p"] > 0.45} for verdict in verdicts]
        verdicts.extend(labels)
    return case


def _run_crawler(site: Site) -> dict[str, PageCost]:
    command = [sys.executable, "-m", "benchmarks.site.crawler"]
    output = subprocess.run(command, env=site.env, stdout=subprocess.PIPE, check=True).stdout
    return {page_name: PageCost(*cost) for page_name, cost in json.loads(output).items()}
