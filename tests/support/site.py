"""Runs real `apter` processes, with a data directory and a port of their own."""

import os
import re
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg
import pytest

APTER_COMMAND = Path(sys.executable).with_name("apter")
REPOSITORY_ROOT = Path(__file__).parents[2]
ADMIN_ACCOUNT = {"username": "admin", "password1": "correct-horse-9", "password2": "correct-horse-9"}
UNINHERITED_VARIABLES = ("DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE")


def wait_until(condition, timeout_seconds=60, poll_interval_seconds=0.1):
    """Call `condition` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was still false after {timeout_seconds} s."
        time.sleep(poll_interval_seconds)
    return result


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def create_temporary_database():
    """Yield the URL of an empty database on the PostgreSQL server in DATABASE_URL."""
    server_url = os.environ["DATABASE_URL"]
    database_name = f"apter_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {database_name}")
        try:
            yield urlsplit(server_url)._replace(path=database_name).geturl()
        finally:
            connection.execute(f"DROP DATABASE {database_name} WITH (FORCE)")


class Site:
    """An install whose commands run in `directory`, with the environment variables in `settings`."""

    def __init__(self, directory, command=APTER_COMMAND, **settings):
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.directory = directory
        self.command = command
        self.processes = []
        self.server_process = None
        self.invitation_url = None
        inherited = {name: value for name, value in os.environ.items() if name not in UNINHERITED_VARIABLES}
        self.env = {"APTER_MODEL_FOLDERS": str(directory)} | inherited | settings
        self.env["APTER_DATA_DIR"] = str(directory / "data")
        self.env["APTER_SITE_URL"] = self.url
        self.env["APTER_JOB_LEASE_SECONDS"] = "4"
        self.http = httpx2.Client(base_url=self.url, follow_redirects=True, timeout=30, trust_env=False)

    def run_command(self, *arguments):
        """Run a subcommand to its end, and return its captured result."""
        command = [self.command, *arguments]
        return subprocess.run(command, env=self.env, cwd=self.directory, capture_output=True, text=True)

    def start_command(self, *arguments, **popen_options):
        """Start a subcommand in the background. `stop` ends it."""
        process = subprocess.Popen([self.command, *arguments], env=self.env, cwd=self.directory, **popen_options)
        self.processes.append(process)
        return process

    def write_file(self, name, text):
        path = self.directory / name
        path.write_text(text)
        return path

    def start_server(self):
        """Start the site and wait until it answers. If it has no admin yet, set `invitation_url`."""
        log_path = self.directory / "serve.log"
        with log_path.open("w") as log_file:
            self.server_process = self.start_command("serve", "--port", str(self.port), stdout=log_file)
        wait_until(lambda: "APTER is at" in log_path.read_text())
        assert self.http.get("/healthz").json() == {"status": "ok"}
        self.invitation_url = find_invitation_url(log_path.read_text())
        return self

    def sign_up(self):
        """Create the first admin, and keep their session in `http`."""
        self.http.get(self.invitation_url)
        self.post(self.invitation_url, **ADMIN_ACCOUNT)

    def post(self, path, files=None, **form):
        data = form | {"csrfmiddlewaretoken": self.http.cookies["apter_csrf"]}
        return self.http.post(path, data=data, files=files).raise_for_status()

    def get_latest_job(self, slug):
        return self.http.get(f"/api/projects/{slug}/jobs", params={"limit": 1000}).json()["results"][-1]

    def wait_for_job(self, slug, timeout_seconds=60):
        """Wait until the project's latest job is neither queued nor running, and return it."""
        wait_until(lambda: self.get_latest_job(slug)["state"] not in ("queued", "running"), timeout_seconds)
        return self.get_latest_job(slug)

    def stop(self):
        for process in self.processes:
            process.terminate()
            process.wait(30)


def find_invitation_url(log_text):
    match = re.search(r"http\S+/join/\S+", log_text)
    return match[0] if match else None


@pytest.fixture
def site(tmp_path):
    """An install on SQLite."""
    embedded_site = Site(tmp_path)
    yield embedded_site
    embedded_site.stop()


@pytest.fixture
def team_site(tmp_path):
    """An install on a new database of the PostgreSQL server in DATABASE_URL, and on the Redis in REDIS_URL."""
    with create_temporary_database() as database_url:
        shared_site = Site(tmp_path, DATABASE_URL=database_url, REDIS_URL=os.environ["REDIS_URL"])
        yield shared_site
        shared_site.stop()
