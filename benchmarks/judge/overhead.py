"""The throughput and memory of a judging job, against a server that answers immediately."""

import asyncio
import json
import multiprocessing
import re
import socket
import time
from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

import psutil

from benchmarks.result import Result, check_maximum, check_minimum
from benchmarks.sites import add_server_model, create_temporary_site, import_cases
from tests.support.scripted_server import build_completion
from tests.support.site import Site

VERDICT_COUNT = 100_000
ITEMS_PER_CASE = 5
TARGET_VERDICTS_PER_SECOND = 500
MAX_MEMORY_GROWTH = 1.2
POLL_INTERVAL_SECONDS = 0.5


class JobProfile(NamedTuple):
    seconds: float
    memory_samples_mb: list[float]


def measure_overhead(options: Namespace) -> Iterator[Result]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server_process = multiprocessing.Process(target=_serve_constant_reply, args=[listener], daemon=True)
        server_process.start()
        try:
            with create_temporary_site() as site:
                seconds, memory_samples_mb = _profile_job(site, f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
        finally:
            server_process.kill()
    description = f"A job: verdicts stored per second, over {VERDICT_COUNT:,}"
    yield check_minimum(description, VERDICT_COUNT / seconds, TARGET_VERDICTS_PER_SECOND)
    peak_mb = max(memory_samples_mb)
    early_peak_mb = max(memory_samples_mb[: max(1, len(memory_samples_mb) // 10)])
    description = f"A job: peak memory ({peak_mb:.0f} MB) over that of its first tenth"
    yield check_maximum(description, peak_mb / early_peak_mb, MAX_MEMORY_GROWTH)


def _profile_job(site: Site, base_url: str) -> JobProfile:
    """Judge `VERDICT_COUNT` items with the model at `base_url`, sampling the worker's resident memory."""
    import_cases(site, map(_build_case, range(VERDICT_COUNT // ITEMS_PER_CASE)))
    site.start_server().sign_up()
    add_server_model(site, "test", base_url, concurrency=8)
    [worker] = psutil.Process(site.server_process.pid).children()

    memory_samples_mb = []
    started_at = time.perf_counter()
    site.post("/p/p/responses/judge/", judge=1)
    job = site.get_latest_job("p")
    while job["state"] in ("queued", "running"):
        memory_samples_mb.append(worker.memory_info().rss / 2**20)
        time.sleep(POLL_INTERVAL_SECONDS)
        job = site.get_latest_job("p")
    assert job["message"] == f"Stored {VERDICT_COUNT:,} new verdicts.", job
    return JobProfile(time.perf_counter() - started_at, memory_samples_mb)


def _build_case(case_index: int) -> dict:
    return {
        "prompt": f"Question {case_index}?",
        "rubric": [{"text": f"States fact {index} about case {case_index}."} for index in range(ITEMS_PER_CASE)],
        "responses": [{"text": f"Answer number {case_index} goes on. " * 55}],
    }


def _serve_constant_reply(listener: socket.socket) -> None:
    """Answer every HTTP request on `listener` with the same completion, at less CPU cost than `ScriptedServer`."""
    top_probabilities = {"Yes": 0.7, "No": 0.1} | {f"w{index}": 0.01 for index in range(18)}
    body = json.dumps(build_completion("Yes", top_probabilities=top_probabilities).body).encode()
    http_response = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)

    async def handle_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while headers := await reader.readuntil(b"\r\n\r\n"):
                length_match = re.search(rb"(?i)content-length: (\d+)", headers)
                await reader.readexactly(int(length_match[1]) if length_match else 0)
                writer.write(http_response)
        except asyncio.IncompleteReadError:
            writer.close()

    async def run_server() -> None:
        server = await asyncio.start_server(handle_connection, sock=listener)
        await server.serve_forever()

    asyncio.run(run_server())
