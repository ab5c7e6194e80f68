"""A fake trainer, which drives a run through the real client and reward function."""

from types import SimpleNamespace
from typing import NamedTuple

from django.test import Client

from apter.errors import ApterError
from apter.training.client import RunClient
from apter.training.config import RunConfig
from apter.training.reward import RubricReward
from judging.actions.judges import get_or_create_judge
from training.actions.failure_statistics import load_deficiencies
from training.actions.runs import launch_run
from training.selectors.queries import get_trainable_queries
from workspace.models.secrets import hash_token

DEFAULT_SETTINGS = {"steps": 8, "num_generations": 2, "window_size": 2, "consecutive_windows": 2}
TOKEN = "token"
EOS_TOKEN_ID = 2


class CriterionFailures(NamedTuple):
    failed_count: int
    rollout_count: int
    state: str


def launch_unchecked_run(project, connection, user, **settings):
    """Launch a run from a preflight that is marked as passed. `connection` is both its judge and its repairer."""
    preflight = project.preflights.create(
        policy="some/model",
        judge=get_or_create_judge(connection),
        repairer=connection,
        settings=RunConfig(**DEFAULT_SETTINGS | settings).model_dump(),
        findings=[],
        rubric_ids=list(get_trainable_queries(project).values_list("rubric", flat=True)),
    )
    return launch_run(preflight, actor=user)


class FakeTrainer(RunClient):
    """Sends its requests through Django's test client, and calls `run_queued_jobs` after each."""

    def __init__(self, run, run_queued_jobs):
        run.project.runs.filter(id=run.id).update(token_hash=hash_token(TOKEN))
        run.project.jobs.filter(run=run).update(state="running")
        self.run = run
        self.http = Client(headers={"Authorization": f"Bearer {TOKEN}"})
        self.reward = RubricReward(self, run.config, eos_token_ids=[EOS_TOKEN_ID])
        self._run_queued_jobs = run_queued_jobs

    def run_step(self, step_number, **texts_by_query):
        """Submit the rollout texts of each query key as step `step_number`, and return their rewards."""
        rollouts = [(query_key, text) for query_key, texts in texts_by_query.items() for text in texts]
        return self.reward(
            completions=[[{"content": text}] for _, text in rollouts],
            completion_ids=[[7, EOS_TOKEN_ID]] * len(rollouts),
            query=[query_key for query_key, _ in rollouts],
            trainer_state=SimpleNamespace(global_step=step_number - 1),
        )

    def get_failure_table(self):
        """Return the run's recent failures and state, by criterion."""
        return {
            deficiency.criterion: CriterionFailures(
                deficiency.failure_rate.hits, deficiency.failure_rate.total, deficiency.state
            )
            for deficiency in load_deficiencies(self.run)
        }

    def _send_request(self, method, path, json=None, content=None):
        send = getattr(self.http, method.lower())
        url = f"/api/runs/{self.run.id}/{path}"
        if content is None:
            response = send(url, json, content_type="application/json")
        else:
            response = send(url, content, content_type="application/octet-stream")
        self._run_queued_jobs()
        if response.status_code >= 400:
            raise ApterError(response.json()["detail"])
        return response.json()
