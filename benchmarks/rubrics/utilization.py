"""The fraction of a connection's concurrency that rubric generation uses, on a server with a fixed latency."""

from argparse import Namespace
from collections.abc import Iterator
from time import perf_counter

from benchmarks.case_files import write_jsonl
from benchmarks.result import Result, check_minimum
from benchmarks.sites import add_server_model, create_temporary_site, import_cases, require_job_done
from tests.support.scripted_server import ScriptedServer
from tests.support.site import Site, wait_until

QUERY_COUNT = 1_000
LATENCY_SECONDS = 0.2
CONCURRENCY = 32
TARGET_UTILIZATION = 0.9


def measure_utilization(options: Namespace) -> Iterator[Result]:
    queries = [{"prompt": f"Question {index}?"} for index in range(QUERY_COUNT)]
    for name, time_generation in {"apter generate": _time_command, "the site's job": _time_job}.items():
        server = ScriptedServer()
        try:
            with create_temporary_site() as site:
                seconds = time_generation(site, server, queries)
        finally:
            server.stop()
        call_count = len(server.requests)
        utilization = call_count * LATENCY_SECONDS / (CONCURRENCY * seconds)
        yield check_minimum(f"{name}: utilization of {CONCURRENCY} concurrent calls", utilization, TARGET_UTILIZATION)
        yield Result(f"{name}: seconds for {call_count:,} calls, at most {server.peak} concurrent", seconds)


def _time_command(site: Site, server: ScriptedServer, queries: list[dict]) -> float:
    """Return the seconds that `apter generate` takes for `queries`, start-up included."""
    query_path = write_jsonl(site.directory / "queries.jsonl", queries)
    model_arguments = ["--model", "test", "--base-url", server.url, "--concurrency", str(CONCURRENCY)]
    server.delay = LATENCY_SECONDS
    started_at = perf_counter()
    site.run_command("generate", query_path, "--framework", "mathematics", *model_arguments).check_returncode()
    return perf_counter() - started_at


def _time_job(site: Site, server: ScriptedServer, queries: list[dict]) -> float:
    """Return the seconds from submitting the generation form for `queries` until its job is done."""
    import_cases(site, queries)
    site.start_server().sign_up()
    site.post("/p/p/framework/starters/", starter="mathematics")
    site.post("/p/p/framework/publish/")
    add_server_model(site, "test", server.url, CONCURRENCY)
    server.requests.clear()
    server.delay = LATENCY_SECONDS

    def has_job_ended() -> bool:
        return site.get_latest_job("p")["state"] not in ("queued", "running")

    started_at = perf_counter()
    site.post("/p/p/rubrics/write/", writer=1, which="missing", method="framework", analysts=2, refine="on")
    wait_until(has_job_ended, timeout_seconds=600, poll_interval_seconds=0.5)
    require_job_done(site.get_latest_job("p"))
    return perf_counter() - started_at
