"""The faults of a site's own processes and of its model server."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

import psutil

from benchmarks.faults.supervisor import JobSupervisor
from benchmarks.sites import fetch_scalar
from tests.support.scripted_server import ScriptedResponse, ScriptedServer, build_default_reply, build_error_response
from tests.support.site import Site, wait_until

MODEL_FAULT_SECONDS = 2
HANG_SECONDS = 15
LATEST_STEP_SQL = "SELECT max(id) FROM training_step"

Fault = Callable[[], object]


class FaultInjector:
    """Kills and restarts the processes of `site`, and makes the model `server` misbehave."""

    def __init__(self, site: Site, server: ScriptedServer, supervisor: JobSupervisor) -> None:
        self.site = site
        self.server = server
        self.supervisor = supervisor

    def get_faults(self) -> dict[str, Fault]:
        return {
            "kill the site": self._kill_site,
            "kill the worker": self._kill_worker,
            "kill the trainer": self._kill_trainer,
            "the model hangs": partial(self._replace_script, _simulate_hang),
            "the model fails": partial(self._replace_script, _build_server_error),
            "the model sends malformed replies": partial(self._replace_script, _build_malformed_reply),
        }

    def _replace_script(self, script: Callable[[dict], ScriptedResponse]) -> None:
        """Answer the model server's requests with `script` for `MODEL_FAULT_SECONDS`."""
        self.server.script = script
        time.sleep(MODEL_FAULT_SECONDS)
        self.server.script = build_default_reply

    def _kill_site(self) -> None:
        self.site.server_process.kill()
        self.site.server_process.wait()
        self.site.start_server()

    def _kill_worker(self) -> None:
        """Kill the worker, and restart it if it is a separate command. The site restarts an embedded one."""
        self._find_worker().kill()
        if "REDIS_URL" in self.site.env:
            self.site.start_command("worker")

    def _kill_trainer(self) -> None:
        for process in wait_until(self._find_active_trainers, timeout_seconds=180):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _find_worker(self) -> psutil.Process:
        """Return the latest `worker` command if the site has Redis, and otherwise the server's child process."""
        if "REDIS_URL" in self.site.env:
            worker_processes = [process for process in self.site.processes if "worker" in process.args]
            return psutil.Process(worker_processes[-1].pid)
        return wait_until(psutil.Process(self.site.server_process.pid).children)[0]

    def _find_active_trainers(self) -> list[psutil.Process]:
        """Return the worker's child processes if a training step is stored within a second, and otherwise none."""
        self.supervisor.recover_jobs()
        previous_step_id = fetch_scalar(self.site, LATEST_STEP_SQL)
        time.sleep(1)
        if fetch_scalar(self.site, LATEST_STEP_SQL) == previous_step_id:
            return []
        return self._find_worker().children()


def _simulate_hang(body: dict) -> NoReturn:
    time.sleep(HANG_SECONDS)
    raise ConnectionAbortedError("The scripted server closes the connection without a response.")


def _build_server_error(body: dict) -> ScriptedResponse:
    return build_error_response(500, "Down")


def _build_malformed_reply(body: dict) -> ScriptedResponse:
    return ScriptedResponse(200, random.choice(["<p>", "[]", "{}"]), {})
