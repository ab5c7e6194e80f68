"""Runs Label Studio from its own environment, under gunicorn on PostgreSQL, with its telemetry disabled."""

import json
import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx2

from benchmarks.processbench import MATHS_ITEMS
from tests.support.site import create_temporary_database, find_free_port, wait_until

ADMIN_EMAIL = "admin@example.test"
ADMIN_PASSWORD = secrets.token_hex()
STARTUP_TIMEOUT_SECONDS = 400
OFFLINE_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}


class Server(NamedTuple):
    client: httpx2.Client
    """A client of the API, with the admin's token."""
    process_id: int
    startup_seconds: float


@contextmanager
def start_server(python_path: Path) -> Iterator[Server]:
    """Yield a running Label Studio from the environment of `python_path`, on a temporary database."""
    port = find_free_port()
    token = secrets.token_hex(20)
    headers = {"Authorization": f"Token {token}"}
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=600, trust_env=False)

    setup_command = [str(python_path.with_name("label-studio")), "start", "--no-browser"]
    setup_command += ["--internal-host", "127.0.0.1", "--port", str(port)]
    setup_command += ["--username", ADMIN_EMAIL, "--password", ADMIN_PASSWORD]
    setup_command += ["--user-token", token, "--enable-legacy-api-token"]
    [package_directory] = python_path.parents[1].glob("lib/*/*/label_studio")
    serve_command = [str(python_path.with_name("gunicorn")), "--pythonpath", str(package_directory)]
    serve_command += ["--bind", f"127.0.0.1:{port}", "--threads", "8", "--timeout", "600", "core.wsgi:application"]

    with TemporaryDirectory() as directory, create_temporary_database() as database_url:
        environment = _build_environment(database_url, directory)
        # Label Studio's own command creates the tables and the account before it starts to answer.
        with _start_process(setup_command, environment, client):
            pass
        started_at = perf_counter()
        with _start_process(serve_command, environment, client) as process_id:
            yield Server(client, process_id, perf_counter() - started_at)


def create_project(client: httpx2.Client) -> int:
    """Create a project that shows a query, an answer and a choice for each of `MATHS_ITEMS`. Return its ID."""
    item_controls = "".join(
        f'<Text name="item{index}" value="$item{index}"/>'
        f'<Choices name="verdict{index}" toName="answer" showInline="true">'
        '<Choice value="met"/><Choice value="unmet"/></Choices>'
        for index in range(len(MATHS_ITEMS))
    )
    layout = f'<View><Text name="query" value="$query"/><Text name="answer" value="$answer"/>{item_controls}</View>'
    response = client.post("/api/projects/", json={"title": "Review", "label_config": layout})
    return response.raise_for_status().json()["id"]


def import_tasks(client: httpx2.Client, project_id: int, tasks_json: bytes) -> None:
    """Import the output of `serialize_tasks`, and show its predictions to the annotators."""
    headers = {"Content-Type": "application/json"}
    client.post(f"/api/projects/{project_id}/import", content=tasks_json, headers=headers).raise_for_status()
    prediction_settings = {"model_version": "judge", "show_collab_predictions": True}
    client.patch(f"/api/projects/{project_id}/", json=prediction_settings).raise_for_status()


def serialize_tasks(cases: list[dict]) -> bytes:
    return json.dumps([_build_task(case) for case in cases]).encode()


def build_choices(met_values: list[bool]) -> list[dict]:
    """Build the `result` of an annotation or a prediction, from whether each item is met."""
    choices = []
    for index, met in enumerate(met_values):
        value = {"choices": ["met" if met else "unmet"]}
        choices.append({"to_name": "answer", "type": "choices", "from_name": f"verdict{index}", "value": value})
    return choices


def _build_task(case: dict) -> dict:
    """Build a task from the first response of `case`, with the judge's verdicts as its prediction."""
    response = case["responses"][0]
    criteria = " ".join(item["criterion"] for item in case["rubric"])
    item_texts = {f"item{index}": item["text"] for index, item in enumerate(case["rubric"])}
    choices = build_choices([verdict["met"] for verdict in response["verdicts"]])
    return {
        "data": {"query": case["prompt"], "answer": response["text"], "criteria": criteria, **item_texts},
        "predictions": [{"model_version": "judge", "result": choices}],
    }


def _build_environment(database_url: str, data_directory: str) -> dict[str, str]:
    url = urlsplit(database_url)
    url_parts = {"USER": url.username, "PASSWORD": url.password, "HOST": url.hostname, "PORT": url.port}
    return {
        **OFFLINE_SETTINGS,
        **{f"POSTGRE_{name}": str(value) for name, value in url_parts.items() if value},
        "POSTGRE_NAME": url.path.lstrip("/"),
        "DJANGO_DB": "postgresql",
        "DJANGO_SETTINGS_MODULE": "core.settings.label_studio",
        "LABEL_STUDIO_BASE_DATA_DIR": data_directory,
        "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
        "HOME": data_directory,
        "PATH": os.environ["PATH"],
    }


@contextmanager
def _start_process(command: list[str], environment: dict[str, str], client: httpx2.Client) -> Iterator[int]:
    """Start `command`, wait until the server answers `client`, and yield its process ID."""
    directory = Path(environment["HOME"])
    with (
        (directory / "label-studio.log").open("a") as log_file,
        subprocess.Popen(command, env=environment, cwd=directory, stdout=log_file, stderr=log_file) as process,
    ):
        try:
            wait_until(lambda: _is_healthy(client), STARTUP_TIMEOUT_SECONDS)
            yield process.pid
        finally:
            process.terminate()


def _is_healthy(client: httpx2.Client) -> bool:
    try:
        return not client.get("/health").is_error
    except httpx2.TransportError:
        return False
