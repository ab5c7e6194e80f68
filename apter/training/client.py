"""The trainer's client for the site. All its requests are idempotent, and are retried while the site is unavailable."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from apter.errors import ApterError
from apter.http import DEFAULT_RETRY_TIMEOUT_SECONDS, ApiTransport
from apter.training.protocol import (
    Batch,
    BatchState,
    RolloutScore,
    RunInputs,
    SftSample,
    SftSamples,
    StepReport,
    StepResponse,
)

POLL_SECONDS = 0.1
UPLOAD_PART_BYTES = 32 * 1024**2


class ScoredBatch(NamedTuple):
    batch_id: str
    scores: list[RolloutScore]


class RunClient:
    """A client for the run `run_id` at `site_url`, with the run's `token`. See `ApiTransport` for `on_retry`."""

    def __init__(
        self, site_url: str, run_id: int, token: str, on_retry: Callable[[str], object] = lambda message: None
    ) -> None:
        self._transport = ApiTransport(site_url, f"runs/{run_id}", token, on_retry)

    def get_inputs(self) -> RunInputs:
        return RunInputs.model_validate(self._send_request("GET", "inputs"))

    def score_batch(self, batch: Batch) -> ScoredBatch:
        """Submit `batch`, and poll until the site's judge has scored each of its rollouts."""
        state = BatchState.model_validate(self._send_request("POST", "batches", json=batch.model_dump()))
        while state.results is None:
            if state.error:
                raise ApterError(f"The rollouts were not scored. {state.error}")
            time.sleep(POLL_SECONDS)
            state = BatchState.model_validate(self._send_request("GET", f"batches/{state.id}"))
        return ScoredBatch(state.id, state.results)

    def report_step(self, step: int, report: StepReport) -> StepResponse:
        """Record the scored batch in `report` as `step`, and return the site's instructions for what follows it."""
        return StepResponse.model_validate(self._send_request("PUT", f"steps/{step}", json=report.model_dump()))

    def wait_for_sft_samples(self, step: int) -> list[SftSample]:
        """Poll until the site has generated and checked the SFT samples that its response to `step` announced."""
        while True:
            state = SftSamples.model_validate(self._send_request("GET", f"steps/{step}/lesson"))
            if state.samples is not None:
                return state.samples
            if state.error:
                raise ApterError(f"The repair was not written. {state.error}")
            time.sleep(4 * POLL_SECONDS)

    def upload_snapshot(self, step: int, archive_path: Path) -> None:
        """Upload the file `archive_path` as the snapshot of `step`, in parts of `UPLOAD_PART_BYTES`."""
        total_bytes = archive_path.stat().st_size
        with archive_path.open("rb") as file:
            for offset in range(0, total_bytes, UPLOAD_PART_BYTES):
                part = file.read(UPLOAD_PART_BYTES)
                self._send_request("PUT", f"steps/{step}/snapshot/{offset}-of-{total_bytes}", content=part)

    def _send_request(self, method: str, path: str, **options: Any) -> Any:
        return self._transport.send_request(method, path, DEFAULT_RETRY_TIMEOUT_SECONDS, **options)
