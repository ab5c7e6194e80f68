"""Scripted reviewers, each with an account and a session, who label items at random through the API."""

import random
import sys
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any, NamedTuple

import httpx2

from benchmarks.sites import call_api, execute_sql, fetch_scalar
from benchmarks.timing import get_elapsed_ms
from tests.support.site import ADMIN_ACCOUNT, Site

REVIEWER_ROLE = 2
RETRY_DELAY_SECONDS = 0.3


class Submission(NamedTuple):
    review_id: int
    met_by_item_version_id: dict[int, bool]


class ScriptedReviewer:
    """A new member of the project `p`, who records the latency and the outcome of each request."""

    def __init__(self, site: Site, username: str) -> None:
        self.username = username
        self.latencies_ms: dict[str, list[float]] = {"next": [], "submit": []}
        self.acknowledged_submissions: list[Submission] = []
        self.error_messages: list[str] = []
        self.outage_count = 0
        self._generator = random.Random(username)
        self._client = httpx2.Client(base_url=site.url, timeout=60, trust_env=False)
        self._sign_up(site)

    def review_next_task(self) -> None:
        """Request a task and submit random labels. If the site returns a follow-up stage, submit the same labels."""
        for task in self._send_request("next", "POST", "p/reviews/next") or []:
            item_version_ids = [item["wording"] for item in task["items"] if item["in_question"]]
            labels = {version_id: self._generator.random() < 0.5 for version_id in item_version_ids}
            items = [{"wording": version_id, "choice": "met" if met else "unmet"} for version_id, met in labels.items()]
            while task:
                path = f"p/reviews/{task['review']}"
                reply = self._send_request("submit", "PUT", path, items=items, token=uuid.uuid4().hex)
                if not reply:
                    break
                self.acknowledged_submissions.append(Submission(task["review"], labels))
                task = reply["task"]

    def review_until_stopped(self, interval_seconds: float, stop_event: threading.Event) -> None:
        """Review a task every `interval_seconds`, after a random initial delay, until `stop_event` is set."""
        next_review_at = time.monotonic() + self._generator.uniform(0, interval_seconds)
        while not stop_event.wait(next_review_at - time.monotonic()):
            next_review_at = max(next_review_at + interval_seconds, time.monotonic())
            self.review_next_task()

    def _sign_up(self, site: Site) -> None:
        invitation = call_api(site.http, "POST", "p/invitations", role=REVIEWER_ROLE).raise_for_status().json()
        invitation_url = invitation["secret"]
        self._client.get(invitation_url)
        form = ADMIN_ACCOUNT | {"username": self.username, "csrfmiddlewaretoken": self._client.cookies["apter_csrf"]}
        self._client.post(invitation_url, data=form)

    def _send_request(self, request_name: str, method: str, path: str, **body: object) -> Any:
        """Return the JSON reply to a request, or record its error and return None.

        Like the review page, resend the same request while the site or its database is unavailable.
        """
        while True:
            started_at = time.perf_counter()
            with suppress(httpx2.TransportError):
                response = call_api(self._client, method, path, **body)
                if response.status_code != HTTPStatus.SERVICE_UNAVAILABLE:
                    break
            self.outage_count += 1
            time.sleep(RETRY_DELAY_SECONDS)
        self.latencies_ms[request_name].append(get_elapsed_ms(started_at))
        if not response.is_success:
            self.error_messages.append(f"{request_name}: {response.status_code} {response.text[:200]}")
            return None
        return response.json()


@contextmanager
def run_reviewers(reviewers: list[ScriptedReviewer], interval_seconds: float) -> Iterator[None]:
    """Let each of `reviewers` review a task every `interval_seconds`, in its own thread, until the block ends."""
    stop_event = threading.Event()
    threads = [
        threading.Thread(target=reviewer.review_until_stopped, args=[interval_seconds, stop_event], daemon=True)
        for reviewer in reviewers
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop_event.set()
    # After an exception the site may be down, and a thread would then retry for ever.
    for thread in threads:
        thread.join()


def count_review_violations(site: Site, reviewers: list[ScriptedReviewer]) -> dict[str, int]:
    """Compare the database of `site` with what it acknowledged to `reviewers`. Every count should be 0."""
    submissions = [submission for reviewer in reviewers for submission in reviewer.acknowledged_submissions]
    acknowledged_ids = {submission.review_id for submission in submissions}
    completed_rows = execute_sql(site, "SELECT id FROM annotation_review WHERE state = 'done'")
    completed_ids = {review_id for (review_id,) in completed_rows}
    stored_count = fetch_scalar(site, "SELECT count(*) FROM workspace_auditentry WHERE action = 'review.submitted'")
    review_counts = Counter(
        execute_sql(
            site, "SELECT task.id, overlap FROM annotation_review JOIN annotation_task task ON task.id = task_id"
        )
    )
    overassigned_ids = [task_id for (task_id, overlap), count in review_counts.items() if count > overlap]
    return {
        "errors": sum(len(reviewer.error_messages) for reviewer in reviewers),
        "acknowledged reviews lost": len(acknowledged_ids - completed_ids),
        "acknowledged verdicts lost": _count_lost_labels(site, reviewers),
        "submissions stored twice": max(0, stored_count - len(submissions)),
        "tasks assigned beyond their overlap": len(overassigned_ids),
    }


def print_reviewer_errors(reviewers: list[ScriptedReviewer]) -> None:
    for message in {message for reviewer in reviewers for message in reviewer.error_messages}:
        print(message, file=sys.stderr)


def _count_lost_labels(site: Site, reviewers: list[ScriptedReviewer]) -> int:
    """Count the acknowledged labels that the database lacks.

    Each query has one response, so an item version identifies what was labelled. A blind label replaces the same
    reviewer's earlier non-blind one, so only the latest is expected.
    """
    expected_labels = set()
    for reviewer in reviewers:
        latest_labels: dict[int, bool] = {}
        for submission in reviewer.acknowledged_submissions:
            latest_labels |= submission.met_by_item_version_id
        expected_labels |= {(reviewer.username, version_id, met) for version_id, met in latest_labels.items()}
    stored_labels = set(execute_sql(site, "SELECT reviewer, item_version_id, met FROM annotation_label"))
    return len(expected_labels - stored_labels)
