"""A project's reward function for the user's own TRL `GRPOTrainer`.

`apter.client` imports this module and must work without the training libraries, so those are imported on first use.
"""

import atexit
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol

from apter.backends.base import Messages, build_user_messages
from apter.cases import Case
from apter.errors import InvalidInputError
from apter.http import SiteError
from apter.training.config import MAX_STEPS
from apter.training.protocol import ExternalRollout, ExternalRun, RolloutScore

if TYPE_CHECKING:
    from datasets import Dataset
    from transformers import TrainerState


class ProjectClient(Protocol):
    """The methods of `apter.client.Client` that `TrlReward` calls."""

    def call(self, method: str, path: str) -> Any: ...

    def cases(self, **filters: str) -> Iterator[Case]: ...

    def join_run(self, run: ExternalRun) -> int: ...

    def score_rollouts(
        self, run_number: int, rollouts: list[ExternalRollout], step: int | None
    ) -> list[RolloutScore]: ...


class TrlReward:
    """A reward function whose every call is a step of the run `name` on the site. An unscored rollout gets None.

    TRL excludes a rollout from its group only if every reward function returns None, so this should be the only one.
    """

    # TRL labels a reward function's metrics with its `__name__`.
    __name__ = "apter"

    def __init__(self, client: ProjectClient, name: str, settings: dict[str, Any]) -> None:
        self.run = 0
        """The run's number on the site, or 0 before the first call."""
        self._client = client
        self._run_settings = ExternalRun(name=name or f"trl-{uuid.uuid4().hex[:8]}", **settings)
        self._last_step = 0

    def dataset(self, split: str = "train") -> "Dataset":
        """Return the queries of `split` that can be scored, with the columns `prompt` and `apter_query`."""
        from datasets import Dataset

        filters = {"split": split}
        if self._run_settings.reward == "rubric":
            filters["state"] = "calibrated"
        rows = [{"prompt": case.messages, "apter_query": case.id} for case in self._client.cases(**filters)]
        if not rows:
            raise InvalidInputError(f"The {split} split has no calibrated rubric. Approve some first.")
        return Dataset.from_list(rows)

    def __call__(
        self,
        prompts: list[str | Messages],
        completions: list[str | Messages],
        completion_ids: list[list[int]],
        trainer_state: "TrainerState",
        apter_query: list[str] | None = None,
        **_: Any,
    ) -> list[float | None]:
        """Score the rollouts of all processes in one batch, and return the scores of this process's `completions`."""
        from apter.training.distributed import all_gather, get_rank, run_on_main_process

        query_ids = apter_query or [""] * len(prompts)
        local_rollouts = [
            _build_rollout(query_id, prompt, completion, len(token_ids))
            for query_id, prompt, completion, token_ids in zip(
                query_ids, prompts, completions, completion_ids, strict=True
            )
        ]
        rollouts_by_rank = all_gather([local_rollouts])
        all_rollouts = [rollout for rollouts in rollouts_by_rank for rollout in rollouts]
        scores = run_on_main_process(lambda: self._score_step(all_rollouts, trainer_state))
        start = sum(len(rollouts) for rollouts in rollouts_by_rank[: get_rank()])
        return scores[start : start + len(local_rollouts)]

    def finish(self) -> None:
        """Mark the run as finished. This is also called when the process exits."""
        if self.run:
            with suppress(SiteError):
                self._client.call("POST", f"runs/{self.run}/finish")

    def _score_step(self, rollouts: list[ExternalRollout], trainer_state: "TrainerState") -> list[float | None]:
        """Score `rollouts` as the next step, after joining the run if this is the first call.

        The step number follows `trainer_state.global_step`, so a resumed run replaces the steps after its checkpoint.
        """
        if not self.run:
            planned_steps = min(max(1, trainer_state.max_steps), MAX_STEPS)
            run_settings = self._run_settings.model_copy(update={"steps": planned_steps, "rollouts_per_step": 1})
            self.run = self._client.join_run(run_settings)
            atexit.register(self.finish)
        self._last_step = min(MAX_STEPS, max(self._last_step, trainer_state.global_step) + 1)
        return [result.score for result in self._client.score_rollouts(self.run, rollouts, self._last_step)]


def _build_rollout(
    query_id: str, prompt: str | Messages, completion: str | Messages, token_count: int
) -> ExternalRollout:
    """Build a rollout from TRL's standard (string) or conversational format. With `query_id`, `prompt` is not sent."""
    messages = build_user_messages(prompt) if isinstance(prompt, str) else prompt
    text = completion if isinstance(completion, str) else completion[-1].get("content")
    fields = {"query": query_id, "prompt": [] if query_id else messages, "text": text or "", "tokens": token_count}
    return ExternalRollout.model_validate(fields)
