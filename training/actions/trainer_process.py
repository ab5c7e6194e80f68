"""The trainer subprocess, which a worker starts and monitors for the duration of a run's job."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from apter.errors import ApterError
from apter.text import replace_nul_characters
from apter.training.status import delete_trainer_status, read_trainer_status
from judging.verdict_cache import delete_expired_calls
from training.actions.runs import start_attempt
from training.models import Repair, Run
from workspace.jobs.context import JobContext, JobInterrupted
from workspace.jobs.processes import start_child_command
from workspace.model_allowlist import validate_model_source
from workspace.models import Job
from workspace.models.secrets import hash_token

POLL_INTERVAL_SECONDS = 0.5
LOG_FILE_NAME = "trainer.log"
LOG_TAIL_BYTES = 12_000
SECRET_VARIABLE_PATTERN = re.compile(
    r"DATABASE_URL.*|REDIS_URL.*|PG.*|APTER_.*|AWS_.*|.*(API_KEY|SECRET|PASSWORD).*|(?!HF_).*_TOKEN"
)


def run_trainer_process(run: Run, context: JobContext) -> None:
    """Run `apter train` for `run` until it exits, and delete the checkpoints if it uploaded the final snapshot.

    Otherwise raise `JobInterrupted` if a pause was requested, and `ApterError` if not.
    """
    validate_model_source(run.project, run.policy, "")
    token = start_attempt(run)
    delete_expired_calls(run.project)
    run.checkpoint_directory.mkdir(parents=True, exist_ok=True)
    delete_trainer_status(run.checkpoint_directory)
    context.start_progress(
        run.config.steps, "Loading the model. Its first use downloads it.", completed_count=run.steps.count()
    )
    with _start_trainer(run, token) as process:
        try:
            while process.poll() is None:
                _report_progress(run, context)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_INTERVAL_SECONDS)
        finally:
            process.kill()
            # The filter on the token leaves the run alone if a newer attempt has taken it over.
            this_attempt = Run.objects.filter(id=run.id, token_hash=hash_token(token))
            this_attempt.update(token_hash="", log=_read_log_tail(run))
    if not run.snapshots.filter(step=run.config.steps).exists():
        _raise_if_pause_requested(run)
        raise ApterError(_describe_failure(run, process.returncode))
    shutil.rmtree(run.checkpoint_directory, ignore_errors=True)


def build_trainer_environment(token: str) -> dict[str, str]:
    """Return the worker's environment with the run's `token`, and without database, broker or provider secrets."""
    environment = {name: value for name, value in os.environ.items() if not SECRET_VARIABLE_PATTERN.fullmatch(name)}
    return environment | {"APTER_RUN_TOKEN": token, "PYTHONUNBUFFERED": "1"}


def _start_trainer(run: Run, token: str) -> subprocess.Popen[bytes]:
    """Start `apter train` in the run's checkpoint directory, with its output redirected to the log file."""
    directory = run.checkpoint_directory
    arguments = ["train", "--site", settings.INTERNAL_URL, "--run", str(run.id), "--folder", str(directory)]
    with _get_log_path(run).open("wb") as log_file:
        return start_child_command(
            *arguments, env=build_trainer_environment(token), cwd=directory, stdout=log_file, stderr=subprocess.STDOUT
        )


def _report_progress(run: Run, context: JobContext) -> None:
    """Copy the end of the log to `run`, and the step count and current activity to its job."""
    log_tail = _read_log_tail(run)
    if log_tail != run.log:
        run.log = log_tail
        Run.objects.filter(id=run.id).update(log=log_tail)
    context.job.completed_count = run.steps.count()
    retry_message = read_trainer_status(run.checkpoint_directory).retry_message
    if retry_message:
        context.set_message(replace_nul_characters(retry_message))
    elif Repair.objects.filter(step__run=run, job__state__in=Job.ACTIVE).exists():
        context.set_message("Generating and checking the samples of a repair.")
    elif context.job.completed_count:
        context.set_message("Training.")
    else:
        context.set_message("Loading the model and sampling the first rollouts.")


def _raise_if_pause_requested(run: Run) -> None:
    """If the run has a `pause_reason`, clear it and pause the job with that message."""
    run.refresh_from_db(fields=["pause_reason"])
    if run.pause_reason:
        Run.objects.filter(id=run.id).update(pause_reason="")
        raise JobInterrupted(Job.State.PAUSED, run.pause_reason)


def _describe_failure(run: Run, exit_code: int) -> str:
    """Return why the trainer exited early: the signal, the error that it recorded, or else its last line of output."""
    if exit_code < 0:
        return f"The trainer was killed by signal {-exit_code}, perhaps for lack of memory. Retry continues the run."
    error_message = read_trainer_status(run.checkpoint_directory).error_message
    if error_message:
        return replace_nul_characters(error_message)
    return _read_log_tail(run).strip().rpartition("\n")[2]


def _get_log_path(run: Run) -> Path:
    return run.checkpoint_directory / LOG_FILE_NAME


def _read_log_tail(run: Run) -> str:
    """Return the last `LOG_TAIL_BYTES` of the trainer's output."""
    log_path = _get_log_path(run)
    with log_path.open("rb") as log_file:
        log_file.seek(max(0, log_path.stat().st_size - LOG_TAIL_BYTES))
        return replace_nul_characters(log_file.read().decode(errors="replace"))
