"""Follows the links of the project `p` in this process, and prints the cost of each kind of page as JSON."""

import html
import json
import os
import re
from statistics import median
from typing import NamedTuple
from urllib.parse import urlsplit

import django
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import resolve

from benchmarks.timing import time_call

REPEAT_COUNT = 5
FILTERED_PAGES = [
    "rubrics/?text=polynomial",
    "rubrics/?text=nowhere+to+be+found",
    "rubrics/?state=draft",
    "rubrics/?criterion=MATH-007",
    "responses/?text=polynomial",
    "responses/?text=nowhere+to+be+found",
    "responses/?criterion=MATH-007",
    "responses/?model=model-2",
    "responses/?least=90",
    "responses/?show=failed",
    "responses/?show=unscored",
    "responses/?show=split",
    "responses/?show=overridden",
]
DOWNLOAD_URL_NAMES = ("export", "export-framework")
PROJECT_LINK_PATTERN = re.compile(r'(?:href|hx-get)="(/p/p/[^"#]*)')


class PageCost(NamedTuple):
    median_ms: float
    sql_query_count: int


class Link(NamedTuple):
    path: str
    page_name: str
    """Only the first link with each name is measured."""


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "apter_site.settings"
    django.setup()
    print(json.dumps(crawl_project(_create_admin_client())))


def crawl_project(client: Client) -> dict[str, PageCost]:
    """Measure one page for each URL pattern that is reachable from the project's overview, and `FILTERED_PAGES`."""
    # Modules that import models can be imported only after `django.setup`.
    from workspace.jobs.worker import Worker

    costs_by_name: dict[str, PageCost] = {}
    pending_links = [Link(f"/p/p/{page}", page) for page in FILTERED_PAGES]
    pending_links.append(_resolve_link("/p/p/"))
    while pending_links:
        path, page_name = pending_links.pop()
        if page_name in costs_by_name or page_name in DOWNLOAD_URL_NAMES:
            continue
        # The first request may queue jobs that fill the aggregate cache.
        client.get(path)
        Worker(["default"]).drain_queue("default")
        with CaptureQueriesContext(connection) as sql_queries:
            response = client.get(path)
        assert response.status_code < 500, f"GET {path} returned status {response.status_code}."
        if response.status_code != 200:
            continue
        # The next request clears the connection's query log, which `sql_queries` reads.
        sql_query_count = len(sql_queries)
        median_seconds = median(time_call(client.get, path) for _ in range(REPEAT_COUNT))
        costs_by_name[page_name] = PageCost(1000 * median_seconds, sql_query_count)
        linked_paths = PROJECT_LINK_PATTERN.findall(response.text)
        pending_links += [_resolve_link(html.unescape(linked_path)) for linked_path in reversed(linked_paths)]
    return costs_by_name


def _resolve_link(path: str) -> Link:
    """Name the link to `path` after its URL pattern."""
    return Link(path, resolve(urlsplit(path).path).url_name or path)


def _create_admin_client() -> Client:
    """Return a client that is signed in as an admin. On the first run, give the project a framework and a model."""
    from workspace.models import Project, User

    client = Client(SERVER_NAME="127.0.0.1")
    admin, _ = User.objects.get_or_create(username="admin", is_superuser=True)
    client.force_login(admin)
    project = Project.objects.get()
    if not project.connections.exists():
        client.post("/p/p/framework/starters/", {"starter": "mathematics"})
        client.post("/p/p/framework/publish/")
        project.connections.create(model="unused", base_url="http://127.0.0.1:9/v1", concurrency=1)
    return client


if __name__ == "__main__":
    main()
