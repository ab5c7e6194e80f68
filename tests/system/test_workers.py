"""Jobs on real workers, which are killed part-way."""

import json

import psutil
import pytest

from tests.support.samples import build_case, to_jsonl
from tests.support.site import wait_until

RESPONSE_COUNT = 30
ITEM_COUNT = 3


def start_judging(site, server):
    """Start a slow judging job, and return once it has made progress."""
    site.write_file("cases.jsonl", to_jsonl(*(build_case(str(number)) for number in range(RESPONSE_COUNT))))
    site.run_command("import", "cases.jsonl", "--project", "Clinic").check_returncode()
    site.start_server().sign_up()
    site.post("/p/clinic/models/new/", model="scripted", base_url=server.url, concurrency=1)
    assert site.wait_for_job("clinic")["state"] == "done"
    server.delay = 0.05
    site.post("/p/clinic/responses/judge/", judge=1)
    wait_until(lambda: site.get_latest_job("clinic")["done"])


def assert_second_attempt_finishes_without_repeating_work(site, server):
    job = site.wait_for_job("clinic")
    assert job["state"] == "done"
    assert job["attempt"] == 2
    cases = map(json.loads, site.run_command("export", "--project", "Clinic").stdout.splitlines())
    verdicts = [verdict for case in cases for verdict in case["responses"][0]["verdicts"]]
    met_values = [verdict["met"] for verdict in verdicts if verdict["judge"] == "scripted"]
    assert met_values == [True, False, False] * RESPONSE_COUNT
    assert len(server.requests) <= ITEM_COUNT * (RESPONSE_COUNT + 3)


def count_calls_in_busiest_window(call_times, window_seconds):
    return max(sum(start <= time < start + window_seconds for time in call_times) for start in call_times)


def test_the_site_replaces_a_killed_worker_and_the_job_continues(site, server):
    start_judging(site, server)
    [worker] = psutil.Process(site.server_process.pid).children()
    worker.kill()
    assert_second_attempt_finishes_without_repeating_work(site, server)


def test_a_job_continues_after_the_site_is_killed_and_restarted(site, server):
    start_judging(site, server)
    site.server_process.kill()
    assert site.start_server().invitation_url is None
    assert_second_attempt_finishes_without_repeating_work(site, server)


@pytest.mark.parametrize("site_fixture", ["site", pytest.param("team_site", marks=pytest.mark.team)])
def test_a_models_limits_hold_across_workers(request, site_fixture, server):
    site = request.getfixturevalue(site_fixture)
    model_names = [f"model-{number}" for number in range(6)]
    cases = [
        build_case(f"{model_name}-{number}", responses=[{"model": model_name, "text": "Rest."}])
        for model_name in model_names
        for number in range(8)
    ]
    site.write_file("cases.jsonl", to_jsonl(*cases))
    site.run_command("migrate").check_returncode()
    site.run_command("import", "cases.jsonl", "--project", "Clinic").check_returncode()
    for _ in range(2):
        site.start_command("worker")
    site.start_server().sign_up()
    site.post("/p/clinic/models/new/", model="scripted", base_url=server.url, concurrency=3, calls_per_minute=1500)
    assert site.wait_for_job("clinic")["state"] == "done"
    server.delay = 0.08
    server.times.clear()

    for model_name in model_names:
        site.post("/p/clinic/responses/judge/", judge=1, model=model_name)
    wait_until(
        lambda: all(job["state"] == "done" for job in site.http.get("/api/projects/clinic/jobs").json()["results"])
    )

    assert len(server.times) == len(cases) * ITEM_COUNT
    assert server.peak <= 3
    assert count_calls_in_busiest_window(server.times, window_seconds=2) <= 50 + 3


@pytest.mark.team
def test_a_worker_refuses_a_shared_database_that_is_not_migrated(team_site):
    assert "Run `apter migrate`" in team_site.run_command("worker").stderr


@pytest.mark.team
def test_a_job_continues_after_its_celery_worker_is_killed(team_site, server):
    team_site.run_command("migrate").check_returncode()
    team_site.write_file("training.py", "raise SystemExit('A file in the working directory was imported.')")
    worker = team_site.start_command("worker")
    start_judging(team_site, server)
    worker.kill()
    team_site.start_command("worker")
    assert_second_attempt_finishes_without_repeating_work(team_site, server)
