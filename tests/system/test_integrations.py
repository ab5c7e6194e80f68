"""The manual's Python, a plain TRL trainer, and verl's way of calling a reward, against a real site."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.samples import build_case, to_jsonl
from tests.support.site import REPOSITORY_ROOT
from tests.support.tiny_model import save_tiny_model

LIBRARY_PAGE_PATH = REPOSITORY_ROOT / "docs" / "library.md"
SFT_EXPORT_SCRIPT = """
from datasets import load_dataset
from trl import SFTConfig, SFTTrainer

project.export("sft.jsonl", format="sft")
rows = load_dataset("json", data_files="sft.jsonl", split="train", cache_dir="cache")
settings = SFTConfig("sft", use_cpu=True, bf16=False)
assert len(SFTTrainer(os.environ["POLICY"], settings, train_dataset=rows).train_dataset) == 2
"""
# Loads the reward file by path, and calls it as verl's per-sample and batch reward managers do.
VERL_SCRIPT = """
import importlib.util, json, sys
from concurrent.futures import ThreadPoolExecutor

spec = importlib.util.spec_from_file_location("custom_module", "apter_reward.py")
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
rows = json.load(sys.stdin)
settings = {"run": "verl", "rollouts_per_step": 4}

def score_sample(row, text):
    extra_info = row["extra_info"] | {"num_turns": None, "rollout_reward_scores": {}}
    return module.compute_score(
        data_source=row["data_source"], solution_str=text, ground_truth="", extra_info=extra_info, **settings
    )

sample_results = list(ThreadPoolExecutor(4).map(score_sample, rows * 2, ["Rest.", "Water.", "Rest.", "No."]))
batch_results = module.compute_score(
    data_sources=["a"] * 2,
    solution_strs=["Rest."] * 2,
    ground_truths=[""] * 2,
    extra_infos=[{"prompt": row["prompt"]} for row in rows],
    **settings,
)
print([result["score"] for result in sample_results + batch_results])
"""


@pytest.fixture
def client_env(site, server):
    """Start the site with a project and a judge, and return the environment of a client with an admin's token."""
    site.start_server().sign_up()
    site.post("/", name="Clinic")
    site.post("/p/clinic/models/new/", model="scripted", base_url=server.url, concurrency=8)
    assert site.wait_for_job("clinic")["state"] == "done"
    token = site.run_command("token", "--project", "Clinic", "--user", "admin", "--role", "admin").stdout.strip()
    return site.env | {"APTER_SITE": site.url, "APTER_PROJECT": "clinic", "APTER_TOKEN": token}


def run_python(site, env, *arguments, **run_options):
    """Run Python in the site's directory, require that it succeeds, and return its standard output."""
    command = [sys.executable, *arguments]
    result = subprocess.run(command, env=env, cwd=site.directory, capture_output=True, text=True, **run_options)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.mark.model
def test_the_manuals_python_runs_and_its_trainer_appears_on_the_dashboard(site, server, client_env):
    env = client_env | {"MODEL": "m", "MODEL_URL": server.url, "POLICY": save_tiny_model(site.directory / "tiny")}
    code_blocks = re.findall(r"```python\n(.*?)```", LIBRARY_PAGE_PATH.read_text(), re.DOTALL)

    run_python(site, env, "-c", "\n".join([*code_blocks, SFT_EXPORT_SCRIPT]))

    diagnostics = site.http.get("/api/projects/clinic/runs/1").json()
    assert [step["rollouts"] for step in diagnostics["steps"]] == [8, 8]
    assert diagnostics["job"]["state"] == "done"
    assert diagnostics["criteria"][0]["failures"]["total"] == 16


def test_verl_gets_its_rewards_from_one_file_with_no_installed_package(site, client_env):
    from pyarrow import parquet

    site.write_file("cases.jsonl", to_jsonl(build_case(), build_case("flu"), build_case("held", split="test")))
    site.run_command("import", "cases.jsonl", "--project", "Clinic")
    site.run_command("export", "--project", "Clinic", "--format", "verl", "-o", "train.parquet")
    site.write_file("apter_reward.py", site.http.get("/apter_reward.py").text)
    rows = parquet.read_table(site.directory / "train.parquet").to_pylist()

    output = run_python(site, client_env, "-I", "-S", "-c", VERL_SCRIPT, input=json.dumps(rows))

    assert json.loads(output) == [0.75, 0.25, 0.75, 0.0, 0.75, 0.75]
    assert [step["rollouts"] for step in site.http.get("/api/projects/clinic/runs/1").json()["steps"]] == [4]
