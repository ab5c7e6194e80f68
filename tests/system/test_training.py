"""Real trainer processes on a tiny policy, rewarded by the scripted judge."""

import io
import sqlite3
import zipfile
from contextlib import closing

import psutil
import pytest

from tests.support.samples import build_case, to_jsonl
from tests.support.scripted_server import build_completion, build_default_reply, build_error_response
from tests.support.site import wait_until
from tests.support.tiny_model import save_tiny_model

pytestmark = pytest.mark.model

RUN_TIMEOUT_SECONDS = 240
RUBRIC = [
    {"text": "Recommends rest.", "criterion": "REST"},
    {"text": "Says it all.", "criterion": "ALL", "rule": {"type": "regex", "pattern": "^rest and water and sleep$"}},
]
RUN_SETTINGS = {
    "steps": 6,
    "max_completion_length": 8,
    "consecutive_windows": 2,
    "sft_epochs": 20,
    "sft_learning_rate": 0.01,
}


def build_repair_reply(body):
    return build_completion("rest and water and sleep") if "falls short" in str(body) else build_default_reply(body)


def launch_run(site, server, **settings):
    train_cases = [build_case(key, rubric=RUBRIC, responses=[]) for key in ("cold", "flu")]
    test_case = build_case("cough", rubric=RUBRIC, responses=[], split="test")
    site.write_file("cases.jsonl", to_jsonl(*train_cases, test_case))
    site.run_command("import", "cases.jsonl", "--project", "Clinic").check_returncode()
    site.start_server().sign_up()
    server.script = build_repair_reply
    site.post("/p/clinic/models/new/", model="scripted", base_url=server.url, concurrency=8)
    site.post("/p/clinic/models/new/", model=save_tiny_model(site.directory / "tiny"), concurrency=8)
    site.post("/p/clinic/runs/new/", judge=1, policy=2, repairer=1, **RUN_SETTINGS | settings)
    assert site.wait_for_job("clinic", RUN_TIMEOUT_SECONDS)["state"] == "done"
    site.post("/p/clinic/runs/new/1/")


def get_diagnostics(site):
    return site.http.get("/api/projects/clinic/runs/1").json()


def execute_sql(site, statement):
    with closing(sqlite3.connect(site.directory / "data" / "apter.sqlite3", timeout=30)) as database, database:
        return database.execute(statement).fetchall()


def load_adapter(site, snapshot_id):
    from peft import AutoPeftModelForCausalLM

    archive = site.http.get(f"/p/clinic/runs/snapshots/{snapshot_id}/").content
    zipfile.ZipFile(io.BytesIO(archive)).extractall(site.directory / "adapter")
    return AutoPeftModelForCausalLM.from_pretrained(site.directory / "adapter")


def test_a_run_resumes_after_a_killed_worker_and_a_judge_outage_and_repairs_once(site, server):
    launch_run(site, server, steps=16, repair_interval=100)
    wait_until(lambda: len(get_diagnostics(site)["steps"]) >= 3, RUN_TIMEOUT_SECONDS, poll_interval_seconds=0.02)
    [worker] = psutil.Process(site.server_process.pid).children()
    worker_children = worker.children()
    worker.kill()
    server.script = lambda body: build_error_response(401, "Expired")
    execute_sql(site, "DELETE FROM judging_verdictcacheentry")

    paused_job = site.wait_for_job("clinic", RUN_TIMEOUT_SECONDS)
    assert paused_job["state"] == "paused"
    assert "Expired" in paused_job["message"]

    server.script = build_repair_reply
    site.post(f"/p/clinic/jobs/{paused_job['id']}/retry/")
    assert site.wait_for_job("clinic", RUN_TIMEOUT_SECONDS)["message"] == "Trained for 16 steps. The adapter is ready."
    assert not [child for child in worker_children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]
    assert execute_sql(site, "SELECT id FROM training_step WHERE number = 2") == [(2,)], "The run restarted at step 1."

    diagnostics = get_diagnostics(site)
    assert [step["number"] for step in diagnostics["steps"]] == list(range(1, 17))
    [repair] = diagnostics["repairs"]
    assert repair["step"] == 2
    assert "ALL" in repair["repaired"]
    adapter = load_adapter(site, diagnostics["snapshots"][0]["id"])
    assert all(weights.any() for name, weights in adapter.named_parameters() if "lora_B" in name)


@pytest.mark.team
def test_two_ranks_share_each_step_and_a_repair_and_improve_on_the_base_model(site, server):
    launch_run(site, server, process_count=2, algorithm="dapo", sft_batch_size=3)

    assert site.wait_for_job("clinic", RUN_TIMEOUT_SECONDS)["message"] == "Trained for 6 steps. The adapter is ready."
    diagnostics = get_diagnostics(site)
    assert {step["rollouts"] for step in diagnostics["steps"]} == {8}
    assert diagnostics["repairs"][0]["step"] == 2
    assert site.http.get("/p/clinic/runs/1/").text.count("Step 1: mean score") == 1

    subject = f"snapshot-{diagnostics['snapshots'][0]['id']}"
    site.post("/p/clinic/evaluations/new/", subject=subject, judge=1, max_tokens=8, per_query=1, temperature=0)
    assert site.wait_for_job("clinic", RUN_TIMEOUT_SECONDS)["state"] == "done"
    average = site.http.get("/api/projects/clinic/evaluations/1").json()["average"]
    assert average["value"]["value"] == 1
    assert average["gain"]["value"] > 0
