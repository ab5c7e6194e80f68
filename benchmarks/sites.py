"""Sets up real sites for the benchmarks. Unless a caller names another, the project's slug is `p`."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import psycopg

from apter.text import compute_digest
from benchmarks.case_files import write_jsonl
from tests.support.site import Site, create_temporary_database


@contextmanager
def create_temporary_site(**settings: str) -> Iterator[Site]:
    """Yield a site that has not been started, in a temporary directory, with the environment variables `settings`."""
    with TemporaryDirectory() as directory:
        site = Site(Path(directory), **settings)
        try:
            yield site
        finally:
            site.stop()


@contextmanager
def start_postgresql_site() -> Iterator[Site]:
    """Yield a running site on a temporary database, with a signed-in admin and an empty project."""
    with create_temporary_database() as database_url, create_temporary_site(DATABASE_URL=database_url) as site:
        use_default_job_lease(site)
        site.run_command("migrate").check_returncode()
        site.start_server().sign_up()
        site.post("/", name="p")
        yield site


def use_default_job_lease(site: Site) -> None:
    """Remove the short job lease that `Site` sets for tests, which can expire under load."""
    del site.env["APTER_JOB_LEASE_SECONDS"]


def import_cases(site: Site, cases: Iterable[dict], slug: str = "p") -> None:
    """Import `cases` with the command, which creates the project `slug` if it does not exist."""
    path = write_jsonl(site.directory / "cases.jsonl", cases)
    site.run_command("import", path, "--project", slug).check_returncode()
    path.unlink()


def publish_framework(site: Site, criteria: list[dict]) -> None:
    """Import `criteria`, the rows of a framework file, into the project's empty draft and publish it."""
    empty_draft_digest = compute_digest([])
    site.post("/p/p/framework/import/confirm/", criteria=json.dumps(criteria), name="a file", seen=empty_draft_digest)
    site.post("/p/p/framework/publish/")


def add_server_model(site: Site, model_name: str, base_url: str, concurrency: int) -> None:
    """Add the model at `base_url` to the project, and wait until the site has checked it."""
    site.post("/p/p/models/new/", model=model_name, base_url=base_url, concurrency=concurrency)
    require_job_done(site.wait_for_job("p"))


def require_job_done(job: dict) -> None:
    """Exit with the message of `job`, an object of the project API, unless it has succeeded."""
    if job["state"] != "done":
        raise SystemExit(f"The job “{job['title']}” is {job['state']}: {job['message']}")


def call_api(client: httpx2.Client, method: str, path: str, **body: object) -> httpx2.Response:
    """Send `body` to `/api/projects/PATH`, in the session of `client`."""
    headers = {"X-CSRFToken": client.cookies["apter_csrf"]}
    return client.request(method, f"/api/projects/{path}", json=body or None, headers=headers)


def connect_to_sqlite(site: Site) -> sqlite3.Connection:
    return sqlite3.connect(site.directory / "data" / "apter.sqlite3", timeout=30)


def execute_sql(site: Site, statement: str) -> list[tuple]:
    """Execute and commit `statement` on the database of `site`, and return its rows."""
    database_url = site.env.get("DATABASE_URL")
    connection = psycopg.connect(database_url) if database_url else connect_to_sqlite(site)
    with closing(connection), connection:
        return connection.execute(statement).fetchall()


def fetch_scalar(site: Site, statement: str) -> int:
    """Return the only value that `statement` selects."""
    [(value,)] = execute_sql(site, statement)
    return value
