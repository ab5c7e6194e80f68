"""The environment and the monitoring of the trainer subprocess."""

import subprocess
import sys

import pytest

from tests.support.samples import build_case
from tests.support.trainer import launch_unchecked_run
from training.actions.trainer_process import build_trainer_environment
from workspace.jobs.worker import Worker

FAIL_WITH_STATUS = """
from pathlib import Path
from apter.errors import ApterError
from apter.training.status import StatusWriter

try:
    with StatusWriter(Path.cwd()).record_errors():
        raise ApterError("The model does not load.")
except ApterError:
    raise SystemExit("A later line of output.")
"""


@pytest.mark.parametrize("name", ["DATABASE_URL", "REDIS_URL", "APTER_SECRET_KEY", "OPENAI_API_KEY", "PGPASSWORD"])
def test_trainer_environment_omits_secrets(monkeypatch, name):
    monkeypatch.setenv(name, "x")
    assert name not in build_trainer_environment("token")


def test_trainer_environment_keeps_other_variables(monkeypatch):
    monkeypatch.setenv("HF_HOME", "x")
    assert build_trainer_environment("token")["HF_HOME"] == "x"


@pytest.mark.parametrize(
    ("script", "expected_message"),
    [(FAIL_WITH_STATUS, "The model does not load."), ("raise SystemExit('The last line.')", "The last line.")],
    ids=["status", "log"],
)
def test_failed_job_shows_the_recorded_error_or_else_the_last_log_line(
    project, connection, add_cases, admin, monkeypatch, script, expected_message
):
    def start_script(*arguments, **options):
        return subprocess.Popen([sys.executable, "-c", script], **options)

    monkeypatch.setattr("training.actions.trainer_process.start_child_command", start_script)
    add_cases(build_case("cold"), build_case("flu"))
    run = launch_unchecked_run(project, connection, admin.user)
    Worker(["gpu"]).drain_queue("gpu")
    run.job.refresh_from_db()
    assert run.job.state == "failed"
    assert run.job.message == expected_message
