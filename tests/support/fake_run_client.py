"""An in-memory replacement for the site, for tests of the real trainer."""

import zipfile

from apter.backends.base import build_user_messages
from apter.training.client import ScoredBatch
from apter.training.config import RunConfig
from apter.training.protocol import RolloutScore, RunInputs, RunQuery, SftSample, StepResponse

SFT_ANSWER = "water and sleep"


class FakeRunClient:
    """A `RunClient` for a run of `policy` with the `RunConfig` `settings`, on the queries "rest", "sleep" and "and".

    The rollouts of a batch get `scores`, repeated as needed. `step_responses` maps steps to non-default responses.
    """

    def __init__(self, policy, scores=(0, 1), step_responses=None, **settings):
        queries = [RunQuery(id=word, prompt=build_user_messages(word)) for word in ("rest", "sleep", "and")]
        config = RunConfig(**({"method": "rl", "steps": 1, "max_completion_length": 6} | settings))
        self._inputs = RunInputs(policy=policy, config=config, queries=queries, provenance={"Judge": "a judge"})
        self._scores = scores
        self._step_responses = step_responses or {}
        self.batches = []
        self.reported_steps = []
        self.snapshot_directories = {}

    def get_inputs(self):
        return self._inputs

    def score_batch(self, batch):
        self.batches.append(batch.rollouts)
        scores = [self._scores[index % len(self._scores)] for index in range(len(batch.rollouts))]
        return ScoredBatch("key", [RolloutScore(score=score) for score in scores])

    def report_step(self, step, report):
        self.reported_steps.append(step)
        return self._step_responses.get(step, StepResponse())

    def wait_for_sft_samples(self, step):
        return [SftSample(query="rest", text=SFT_ANSWER)]

    def upload_snapshot(self, step, archive_path):
        directory = archive_path.parent / f"unpacked-{step}"
        with zipfile.ZipFile(archive_path) as archive:
            archive.extractall(directory)
        self.snapshot_directories[step] = directory
