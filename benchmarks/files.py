"""Import and export, against Label Studio and at ten times the size. It needs PostgreSQL in DATABASE_URL."""

import os
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from apter.client import Client
from benchmarks import label_studio
from benchmarks.case_files import write_jsonl
from benchmarks.parts import run_parts
from benchmarks.processbench import generate_judged_cases
from benchmarks.result import Result, check_maximum, compare_with_peer
from benchmarks.sites import start_postgresql_site
from benchmarks.timing import time_call, time_get_request
from tests.support.site import Site

TARGET_IMPORT_SPEEDUP = 5
TARGET_EXPORT_SPEEDUP = 10
SCALE_FACTOR = 10
MAX_MEMORY_MB = 500
EXPORT_FORMATS = ("cases", "csv", "verl", "project")
PEER_EXPORT_TYPES = {"cases": "JSON", "csv": "CSV"}
"""Label Studio's equivalent of each export format that is compared."""


class CommandCost(NamedTuple):
    seconds: float
    peak_memory_mb: float


def run_benchmark(options: Namespace) -> Iterator[Result]:
    if options.data:
        yield from run_parts({"peer": measure_against_peer, "scale": measure_scaling}, options)


def measure_against_peer(options: Namespace) -> Iterator[Result]:
    """Time both products through their APIs, from the first byte sent to the last byte received."""
    if not options.peer_python:
        return
    cases = list(generate_judged_cases(options.data, options.tasks))
    tasks_json = label_studio.serialize_tasks(cases)
    with label_studio.start_server(Path(options.peer_python)) as peer, start_postgresql_site() as site:
        case_path = write_jsonl(site.directory / "cases.jsonl", cases)
        project_id = label_studio.create_project(peer.client)
        client = Client(site.url, "p", _create_admin_token(site))

        peer_seconds = time_call(label_studio.import_tasks, peer.client, project_id, tasks_json)
        apter_seconds = time_call(client.import_file, case_path)
        yield compare_with_peer("Import", apter_seconds, peer_seconds, TARGET_IMPORT_SPEEDUP, "s")

        for format_name, export_type in PEER_EXPORT_TYPES.items():
            params = {"exportType": export_type, "download_all_tasks": "true"}
            peer_seconds = time_get_request(peer.client, f"/api/projects/{project_id}/export", params) / 1000
            apter_seconds = time_call(client.export, site.directory / "out", format_name)
            yield compare_with_peer(f"Export as {export_type}", apter_seconds, peer_seconds, TARGET_EXPORT_SPEEDUP, "s")


def measure_scaling(options: Namespace) -> Iterator[Result]:
    """Compare the commands' costs on `options.tasks` cases and on `SCALE_FACTOR` times as many."""
    small_costs = _measure_commands(options.data, options.tasks)
    large_costs = _measure_commands(options.data, SCALE_FACTOR * options.tasks)
    for name, small in small_costs.items():
        large = large_costs[name]
        measure = f"{name}: {large.seconds:.1f} s against {small.seconds:.1f} at a tenth of the size, times as long"
        yield check_maximum(measure, large.seconds / small.seconds, SCALE_FACTOR)
        yield check_maximum(f"{name}: peak memory, MB", large.peak_memory_mb, MAX_MEMORY_MB)


def _create_admin_token(site: Site) -> str:
    return site.run_command("token", "--project", "p", "--user", "admin", "--role", "admin").stdout.strip()


def _measure_commands(data_directory: Path, case_count: int) -> dict[str, CommandCost]:
    """Import `case_count` cases into a new site and export them in each format. Return the costs by name."""
    with start_postgresql_site() as site:
        case_path = write_jsonl(site.directory / "cases.jsonl", generate_judged_cases(data_directory, case_count))
        costs = {"Import": _measure_command(site, "import", str(case_path))}
        for format_name in EXPORT_FORMATS:
            costs[f"Export as {format_name}"] = _measure_command(site, "export", "--format", format_name, "-o", "out")
    return costs


def _measure_command(site: Site, *arguments: str) -> CommandCost:
    """Run a subcommand, which does the work in its own process, and return that process's cost."""
    started_at = perf_counter()
    process = site.start_command(*arguments, "--project", "p", stdout=subprocess.DEVNULL)
    _, wait_status, resource_usage = os.wait4(process.pid, 0)
    assert wait_status == 0, f"The command {arguments} ended with wait status {wait_status}."
    return CommandCost(perf_counter() - started_at, resource_usage.ru_maxrss / 1024)
