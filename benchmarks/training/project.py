"""Drives training through a site's forms. The site's state persists, so an interrupted benchmark resumes."""

import html
import json
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2

from apter.cases import Case
from apter.training.config import RunConfig
from benchmarks.case_files import read_case_file, write_case_file
from benchmarks.sites import require_job_done, use_default_job_lease
from tests.support.site import ADMIN_ACCOUNT, Site, wait_until

ACTIVE_JOB_STATES = ("queued", "running")
CREATED_ID_PATTERN = re.compile(r"(?<!new)/(\d+)/$")
"""Matches the path of a run or an evaluation, but not that of a preflight check."""
ERROR_MESSAGE_PATTERN = re.compile(r'(?:notice error"(?![^>]*hidden)[^>]*>\s*(?:<p>)?|errorlist[^>]*>\s*<li>)([^<]*)')


class TrainingProject:
    """The project `p` of `site`. It creates each model, run and evaluation once, and finds it by name afterwards."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._ids_path = site.directory / "started.json"
        self._ids_by_key = json.loads(self._ids_path.read_text()) if self._ids_path.exists() else {}

    def add_model(self, name: str) -> int:
        """Add the model `name`, and return its ID. `NAME@URL` is on a server, whose key is in APTER_API_KEY."""
        model_name, _, base_url = name.partition("@")

        def create_connection() -> int:
            api_key = os.environ.get("APTER_API_KEY", "")
            self.site.post("/p/p/models/new/", model=model_name, base_url=base_url, api_key=api_key, concurrency=16)
            self._wait_for_latest_job()
            connection_ids = re.findall(r"/models/(\d+)/", self.site.http.get("/p/p/models/").text)
            return max(map(int, connection_ids))

        return self._get_or_create_id(f"model {name}", create_connection)

    def train_policy(self, name: str, config: RunConfig, **model_ids: int) -> dict:
        """Launch a run with the `policy`, `judge` and `repairer` in `model_ids`. Return its final diagnostics."""

        def launch_run() -> int:
            settings = config.model_dump(exclude={"control_sample_counts"})
            preflight_page = self.site.post("/p/p/runs/new/", **model_ids, **settings)
            self._wait_for_latest_job()
            return _parse_created_id(self.site.post(preflight_page.url.path))

        return self._complete_run(name, launch_run)

    def train_control(self, name: str, run_number: int) -> dict:
        """Launch the control of the Ada-IFT run `run_number`, and return its final diagnostics."""
        return self._complete_run(name, lambda: _parse_created_id(self.site.post(f"/p/p/runs/{run_number}/control/")))

    def run_evaluation(self, name: str, **form: object) -> dict:
        """Submit `form` to start an evaluation, and return its final result."""

        def start_evaluation() -> int:
            return _parse_created_id(self.site.post("/p/p/evaluations/new/", **form))

        evaluation_id = self._get_or_create_id(f"evaluation {name}", start_evaluation)
        return self._wait_for_resource(f"evaluations/{evaluation_id}")

    def export_cases(self) -> list[Case]:
        self.site.run_command("export", "--project", "p", "-o", "export.jsonl").check_returncode()
        return read_case_file(self.site.directory / "export.jsonl")

    def _complete_run(self, name: str, launch_run: Callable[[], int]) -> dict:
        run_number = self._get_or_create_id(f"run {name}", launch_run)
        return self._wait_for_resource(f"runs/{run_number}") | {"number": run_number}

    def _get_or_create_id(self, key: str, create_object: Callable[[], int]) -> int:
        """Return the ID that is stored under `key`. If there is none, store the one that `create_object` returns."""
        if key not in self._ids_by_key:
            self._ids_by_key[key] = create_object()
            self._ids_path.write_text(json.dumps(self._ids_by_key))
        return self._ids_by_key[key]

    def _wait_for_latest_job(self) -> None:
        _wait_for_job(lambda: self.site.get_latest_job("p"), poll_interval_seconds=1)

    def _wait_for_resource(self, path: str) -> dict:
        """Return the API resource at `path` once its job has succeeded."""

        def fetch_resource() -> dict:
            return self.site.http.get(f"/api/projects/p/{path}").json()

        _wait_for_job(lambda: fetch_resource()["job"], poll_interval_seconds=3)
        return fetch_resource()


@contextmanager
def open_project(directory: Path, cases: list[Case]) -> Iterator[TrainingProject]:
    """Import `cases` into a new or existing site in `directory`, start it, and sign in as its admin."""
    directory.mkdir(parents=True, exist_ok=True)
    site = Site(directory.resolve())
    use_default_job_lease(site)
    site.env |= {"APTER_MODEL_FOLDERS": "/", "APTER_EXTERNAL_MODEL_HOSTS": "*"}
    case_path = write_case_file(site.directory / "cases.jsonl", cases)
    site.run_command("import", case_path, "--project", "p").check_returncode()
    try:
        site.start_server()
        if site.invitation_url:
            site.sign_up()
        else:
            site.http.get("/sign-in/")
            site.post("/sign-in/", username=ADMIN_ACCOUNT["username"], password=ADMIN_ACCOUNT["password1"])
        yield TrainingProject(site)
    finally:
        site.stop()


def _wait_for_job(fetch_job: Callable[[], dict], poll_interval_seconds: float) -> None:
    """Wait with no timeout until the job that `fetch_job` returns has ended. Exit unless it has succeeded."""
    wait_until(lambda: fetch_job()["state"] not in ACTIVE_JOB_STATES, math.inf, poll_interval_seconds)
    require_job_done(fetch_job())


def _parse_created_id(page: httpx2.Response) -> int:
    """Return the ID in the URL that a form redirected to. If the form was rejected, exit with its errors."""
    id_match = CREATED_ID_PATTERN.search(page.url.path)
    if not id_match:
        error_messages = " ".join(message.strip() for message in ERROR_MESSAGE_PATTERN.findall(page.text))
        raise SystemExit(f"The site rejected the form at {page.url.path}: {html.unescape(error_messages)}")
    return int(id_match[1])
