"""Acts as the operator of a site under faults: retries stopped jobs, and keeps a training run in progress."""

from collections import Counter

import httpx2

from benchmarks.sites import call_api, import_cases
from tests.support.samples import build_case
from tests.support.site import Site, wait_until
from tests.support.tiny_model import save_tiny_model

TRAINING_SLUG = "clinic"
TRAINING_STEPS = 30
MAX_MESSAGE_LENGTH = 90
# IDs follow the order of creation, and the review project's model is the first.
SCRIPTED_MODEL_ID = 2
TINY_MODEL_ID = 3


class JobSupervisor:
    """Supervises the jobs of the review project `p` and of the training project."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.retry_counts_by_message = Counter[str]()

    def start_training(self, server_url: str) -> None:
        """Create the training project, with the model at `server_url` as its judge, and launch its first run."""
        rubric = [{"text": "Recommends rest.", "criterion": "REST"}]
        cases = [build_case(case_id, rubric=rubric, responses=[]) for case_id in "abcd"]
        import_cases(self.site, cases, TRAINING_SLUG)
        form_path = f"/p/{TRAINING_SLUG}/models/new/"
        self.site.post(form_path, model="scripted", base_url=server_url, concurrency=8)
        self.site.post(form_path, model=save_tiny_model(self.site.directory / "tiny"), concurrency=8)
        self._launch_run()

    def recover_jobs(self, launch_next_run: bool = True) -> bool:
        """Retry every stopped job, and return whether all jobs were done. Return False if the site is unavailable.

        With `launch_next_run`, launch another run if the training project is idle.
        """
        try:
            is_judging_done = self._retry_stopped_jobs("p")
            is_training_done = self._retry_stopped_jobs(TRAINING_SLUG)
            if launch_next_run and is_training_done:
                self._launch_run()
        except httpx2.HTTPError:
            return False
        return is_judging_done and is_training_done

    def wait_for_all_jobs(self) -> None:
        wait_until(lambda: self.recover_jobs(launch_next_run=False), timeout_seconds=600, poll_interval_seconds=1)

    def _retry_stopped_jobs(self, slug: str) -> bool:
        """Retry the failed and paused jobs of the project `slug`, and return whether all its jobs were done."""
        jobs = call_api(self.site.http, "GET", f"{slug}/jobs?limit=1000").raise_for_status().json()["results"]
        for job in jobs:
            if job["state"] in ("failed", "paused"):
                call_api(self.site.http, "POST", f"{slug}/jobs/{job['id']}/retry").raise_for_status()
                self.retry_counts_by_message[job["message"][:MAX_MESSAGE_LENGTH]] += 1
        return all(job["state"] == "done" for job in jobs)

    def _launch_run(self) -> None:
        """Launch a run that is too short to trigger a repair."""
        preflight_page = self.site.post(
            f"/p/{TRAINING_SLUG}/runs/new/",
            judge=SCRIPTED_MODEL_ID,
            policy=TINY_MODEL_ID,
            repairer=SCRIPTED_MODEL_ID,
            steps=TRAINING_STEPS,
            max_completion_length=8,
            consecutive_windows=1000,
        )
        self.site.wait_for_job(TRAINING_SLUG, timeout_seconds=120)
        self.site.post(preflight_page.url.path)
