"""The Python client for one project on a site."""

import logging
import os
import time
import uuid
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from apter.cases import Case
from apter.errors import InvalidInputError
from apter.http import DEFAULT_RETRY_TIMEOUT_SECONDS, ApiTransport, SiteError, build_api_error
from apter.training.protocol import BatchState, ExternalBatch, ExternalRollout, ExternalRun, RolloutScore
from apter.training.trl_reward import TrlReward

POLL_SECONDS = 0.1
MAX_POLL_SECONDS = 2
POLL_BACKOFF_FACTOR = 1.1
RESCORE_DELAY_SECONDS = 15
PAGE_SIZE = 500

logger = logging.getLogger(__name__)


class Job(BaseModel):
    """A background job, as the API returns it."""

    id: int
    title: str
    state: str
    message: str
    done: int
    total: int
    cost: float


class Client:
    """A client for the project with the slug `project` at the URL `site`. `token` defaults to `APTER_TOKEN`.

    A method that starts a job waits for it, and raises `SiteError` if it does not succeed.
    """

    def __init__(self, site: str, project: str, token: str = "") -> None:
        token = token or os.environ.get("APTER_TOKEN", "")
        if not token:
            raise InvalidInputError("Give a token from the project's API page, or set APTER_TOKEN.")
        self._transport = ApiTransport(site, f"projects/{project}", token)

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Request any route of the project, such as `call("GET", "judges")`, and return the response's JSON."""
        return self._transport.send_request(method, path, json=body, params=query)

    def rows(self, path: str, **filters: Any) -> Iterator[dict[str, Any]]:
        """Yield the results on all pages of the list route `path`, with `filters` as query parameters."""
        cursor = 0
        while cursor is not None:
            page = self.call("GET", path, after=cursor, limit=PAGE_SIZE, **filters)
            yield from page["results"]
            cursor = page["next"]

    def wait_for_job(self, job_id: int) -> Job:
        """Poll the job `job_id` until it stops, and return it. Raises `SiteError` unless its state is `done`."""
        delay_seconds = POLL_SECONDS / 2
        while True:
            job = Job(**self._send_idempotent_request("GET", f"jobs/{job_id}"))
            if job.state == "done":
                return job
            if job.state not in ("queued", "running"):
                raise SiteError(f"{job.title} is {job.state}. {job.message}")
            delay_seconds = min(MAX_POLL_SECONDS, delay_seconds * POLL_BACKOFF_FACTOR)
            time.sleep(delay_seconds)

    def cases(self, **filters: str) -> Iterator[Case]:
        """Yield the project's cases. The `filters` are `state`, `split`, `criterion`, `key` and `text`."""
        return map(Case.model_validate, self.rows("cases", **filters))

    def add(self, cases: Iterable[Case | dict[str, Any]]) -> None:
        """Upload `cases` to the project, `PAGE_SIZE` in each request."""
        records = (Case.model_validate(case).model_dump(exclude_unset=True) for case in cases)
        while batch := list(islice(records, PAGE_SIZE)):
            self.call("POST", "cases", {"cases": batch})

    def import_file(self, path: Path | str, **options: Any) -> Job:
        """Upload and import the file `path`. The `options` are `columns`, `skip_bad_rows`, `split` and `approve`."""
        with Path(path).open("rb") as file:
            upload = self._transport.send_request("POST", "uploads", files={"file": (Path(path).name, file)})
        return self._run_job(f"uploads/{upload['id']}/import", options)

    def export(self, path: Path | str, format: str = "cases", **options: Any) -> None:
        """Download the project in `format` to the file `path`, with `options` as query parameters."""
        with self._transport.http.stream("GET", "export", params={"format": format, **options}) as response:
            if not response.is_success:
                response.read()
                raise build_api_error(response)
            with Path(path).open("wb") as file:
                file.writelines(response.iter_bytes())

    def generate(self, **settings: Any) -> Job:
        """Generate rubrics, by default for the queries that have none. `settings` is the body of the request."""
        return self._run_job("generations", settings)

    def judge(self, **settings: Any) -> Job:
        """Judge the project's responses. `settings` is the body of the request."""
        return self._run_job("responses/judge", settings)

    def reward(self, name: str = "", **settings: Any) -> TrlReward:
        """Create a reward function for TRL's `GRPOTrainer`. The same `name` continues the same run after a restart.

        `settings` are further fields of `ExternalRun`.
        """
        return TrlReward(self, name, settings)

    def join_run(self, run: ExternalRun) -> int:
        """Create `run`, unless a run with its name exists, and return the run's number."""
        return self._send_idempotent_request("POST", "runs/outside", json=run.model_dump())["number"]

    def score_rollouts(
        self, run_number: int, rollouts: list[ExternalRollout], step: int | None = None
    ) -> list[RolloutScore]:
        """Submit `rollouts` as `step` of the run `run_number`, and wait for their scores.

        If the judge fails, the batch is resubmitted for up to `DEFAULT_RETRY_TIMEOUT_SECONDS`.
        """
        path = f"runs/{run_number}/batches/{uuid.uuid4().hex}"
        body = ExternalBatch(step=step, rollouts=rollouts).model_dump()
        state = BatchState(**self._send_idempotent_request("PUT", path, json=body))
        deadline = None
        while state.results is None:
            if not state.error:
                time.sleep(POLL_SECONDS)
                state = BatchState(**self._send_idempotent_request("GET", path))
                continue
            deadline = deadline or time.monotonic() + DEFAULT_RETRY_TIMEOUT_SECONDS
            if time.monotonic() > deadline:
                raise SiteError(f"The rollouts were not scored. {state.error}")
            logger.warning("The rollouts were not scored. %s Trying again.", state.error)
            time.sleep(RESCORE_DELAY_SECONDS)
            state = BatchState(**self._send_idempotent_request("PUT", path, json=body))
        return state.results

    def _run_job(self, path: str, body: dict[str, Any]) -> Job:
        """Start a job by posting `body` to `path`, and wait for it."""
        job_id = self.call("POST", path, body)["id"]
        return self.wait_for_job(job_id)

    def _send_idempotent_request(self, method: str, path: str, **options: Any) -> Any:
        """Send a request that is safe to retry while the site is unavailable."""
        return self._transport.send_request(method, path, DEFAULT_RETRY_TIMEOUT_SECONDS, **options)
