"""The site against Label Studio: request latency, start-up time and idle memory."""

import json
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx2
import psutil

from benchmarks import label_studio
from benchmarks.processbench import MATHS_ITEMS, generate_judged_cases
from benchmarks.result import Result, compare_with_peer
from benchmarks.site.reviewers import ScriptedReviewer
from benchmarks.sites import import_cases, start_postgresql_site
from benchmarks.timing import get_elapsed_ms, time_call, time_get_request
from tests.support.site import Site

ROUND_COUNT = 40
PAGE_SIZE = 50
IDLE_SECONDS = 5
WARM_UP_SECONDS = 30
TARGET_LATENCY_RATIO = 5
TARGET_RESOURCE_RATIO = 2


class ListFilter(NamedTuple):
    """The same filter in both products."""

    apter_params: dict[str, str]
    peer_substrings_by_field: dict[str, str]


LIST_FILTERS = {
    "List": ListFilter({}, {}),
    "List, by text": ListFilter({"text": "polynomial"}, {"answer": "polynomial"}),
    "List, by criterion": ListFilter({"criterion": "MATH-007"}, {"criteria": "MATH-007"}),
}


def measure_against_peer(options: Namespace) -> Iterator[Result]:
    if not options.peer_python:
        return
    cases = list(generate_judged_cases(options.data, options.tasks))
    with label_studio.start_server(Path(options.peer_python)) as peer:
        time.sleep(IDLE_SECONDS)
        peer_memory_mb = _measure_memory_mb(peer.process_id)
        with start_postgresql_site() as site:
            yield from _compare_resources(site, peer.startup_seconds, peer_memory_mb)
            project_id = label_studio.create_project(peer.client)
            label_studio.import_tasks(peer.client, project_id, label_studio.serialize_tasks(cases))
            import_cases(site, cases)
            yield from _compare_latency(site, peer.client, project_id)


def _compare_resources(site: Site, peer_startup_seconds: float, peer_memory_mb: float) -> Iterator[Result]:
    """Restart `site`, and compare its start-up time and idle memory with the peer's."""
    site.stop()
    startup_seconds = time_call(site.start_server)
    time.sleep(IDLE_SECONDS)
    yield compare_with_peer("Start-up", startup_seconds, peer_startup_seconds, TARGET_RESOURCE_RATIO, "s")
    for name, include_children in {"Idle memory, with the worker": True, "Idle memory, the site alone": False}.items():
        memory_mb = _measure_memory_mb(site.server_process.pid, include_children)
        yield compare_with_peer(name, memory_mb, peer_memory_mb, TARGET_RESOURCE_RATIO, "MB")


def _compare_latency(site: Site, peer_client: httpx2.Client, project_id: int) -> Iterator[Result]:
    """Alternate requests to both products. APTER's lists are whole pages, and the peer's are only their JSON."""
    apter_latencies: dict[str, list[float]] = defaultdict(list)
    peer_latencies: dict[str, list[float]] = defaultdict(list)

    def call_peer(request_name: str, method: str, path: str, **request_options: Any) -> Any:
        started_at = time.perf_counter()
        response = peer_client.request(method, path, **request_options)
        peer_latencies[request_name].append(get_elapsed_ms(started_at))
        return response.raise_for_status().json()

    reviewer = ScriptedReviewer(site, "reviewer")
    reviewer.review_next_task()
    time.sleep(WARM_UP_SECONDS)
    annotation = {"result": label_studio.build_choices([True] * len(MATHS_ITEMS))}
    for _ in range(ROUND_COUNT):
        reviewer.review_next_task()
        task = call_peer("Next task", "GET", f"/api/projects/{project_id}/next/")
        call_peer("Submit", "POST", f"/api/tasks/{task['id']}/annotations/", json=annotation)
        for name, list_filter in LIST_FILTERS.items():
            apter_latencies[name].append(time_get_request(site.http, "/p/p/responses/", list_filter.apter_params))
            params = {"project": project_id, "page_size": PAGE_SIZE, "query": _build_peer_query(list_filter)}
            tasks = call_peer(name, "GET", "/api/tasks/", params=params)["tasks"]
            assert len(tasks) == PAGE_SIZE, f"The peer returned {len(tasks)} tasks for “{name}”, not {PAGE_SIZE}."
    assert not reviewer.error_messages, reviewer.error_messages

    apter_latencies["Next task"] = reviewer.latencies_ms["next"]
    apter_latencies["Submit"] = reviewer.latencies_ms["submit"]
    for name, latencies in peer_latencies.items():
        yield compare_with_peer(name, median(apter_latencies[name]), median(latencies), TARGET_LATENCY_RATIO)


def _build_peer_query(list_filter: ListFilter) -> str:
    conditions = [
        {"filter": f"filter:tasks:data.{field}", "operator": "contains", "type": "String", "value": substring}
        for field, substring in list_filter.peer_substrings_by_field.items()
    ]
    return json.dumps({"filters": {"conjunction": "and", "items": conditions}})


def _measure_memory_mb(process_id: int, include_children: bool = True) -> float:
    """Return the proportional set size, which divides each shared page among the processes that map it."""
    processes = [psutil.Process(process_id)]
    if include_children:
        processes += processes[0].children(recursive=True)
    return sum(process.memory_full_info().pss for process in processes) / 1e6
