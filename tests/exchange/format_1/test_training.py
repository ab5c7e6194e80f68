"""The first release's paused run and downloaded reward file, against a live server."""

import time
from concurrent.futures import ThreadPoolExecutor
from runpy import run_path

import pytest
from django.db import connection

from tests.support.format_1 import FIXTURE_DIRECTORY, extract_fixture
from workspace.actions.jobs import retry_job
from workspace.jobs.worker import Worker
from workspace.models import Job, User

pytestmark = pytest.mark.django_db(transaction=True)

POLL_INTERVAL_SECONDS = 0.02


@pytest.fixture
def call_with_worker(clinic, routed_server, run_queued_jobs):
    """Return a function that calls another in a thread, and runs the jobs that it queues until it returns."""
    Job.objects.filter(state=Job.State.QUEUED).update(state=Job.State.CANCELLED)

    def call_and_disconnect(function):
        try:
            return function()
        finally:
            connection.close()

    def call_function(function):
        with ThreadPoolExecutor(max_workers=1) as executor:
            future = executor.submit(call_and_disconnect, function)
            while not future.done():
                run_queued_jobs()
                time.sleep(POLL_INTERVAL_SECONDS)
        return future.result()

    return call_function


def test_the_reward_file_scores_rollouts(live_server, call_with_worker):
    compute_score = run_path(str(FIXTURE_DIRECTORY / "apter_reward.py.txt"))["compute_score"]
    arguments = {
        "site": live_server.url,
        "project": "clinic",
        "token": (FIXTURE_DIRECTORY / "api_token.txt").read_text(),
        "run": "verl",
        "rollouts_per_step": 2,
        "solution_strs": ["Rest.", "Rest and water."],
        "extra_infos": [{"apter_query": "cold"}, {"prompt": "What helps with a flu?"}],
    }
    results = call_with_worker(lambda: compute_score(**arguments))
    assert results == [{"score": 0.75, "unscored": 0}, {"score": 1, "unscored": 0}]


@pytest.mark.model
def test_the_paused_run_resumes_after_its_last_step(
    clinic, live_server, call_with_worker, settings, tmp_path, monkeypatch
):
    extract_fixture("data_directory.tar.xz", tmp_path)
    extract_fixture("hub_cache.tar.xz", tmp_path)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    settings.INTERNAL_URL = live_server.url
    run = clinic.runs.get(number=1)
    step_ids = list(run.steps.values_list("id", flat=True))

    retry_job(run.job, actor=User.objects.get(username="admin"))
    call_with_worker(lambda: Worker(["gpu"]).drain_queue("gpu"))

    run.job.refresh_from_db()
    assert run.job.state == Job.State.DONE, run.job.message
    assert list(run.steps.values_list("number", flat=True)) == [1, 2, 3, 4]
    # A trainer that started again from step 1 would have replaced these rows.
    assert list(run.steps.filter(number__lte=3).values_list("id", flat=True)) == step_ids
    assert run.snapshots.filter(step=4).exists()
