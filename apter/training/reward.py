"""The reward function of our own trainer."""

import logging
from statistics import fmean
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from apter.backends.base import Messages
from apter.training.client import RunClient
from apter.training.config import RunConfig
from apter.training.distributed import all_gather, get_rank, run_on_main_process
from apter.training.protocol import Batch, Rollout, StepReport, StepResponse

if TYPE_CHECKING:
    from transformers import TrainerState

OVERLONG_FRACTION = 0.2
"""Under DAPO, the overlong penalty grows from 0 to 1 over this final fraction of `max_completion_length`."""

logger = logging.getLogger(__name__)


class _SampledRollout(NamedTuple):
    rollout: Rollout
    token_count: int


class _StepResult(NamedTuple):
    rewards: list[float | None]
    step_response: StepResponse


class RubricReward:
    """A TRL reward function that has the site score a step's rollouts, and then reports the step.

    An unscored rollout gets None. TRL excludes a rollout from its group only if every reward function returns None, so
    this must be the trainer's only reward function, and it includes the length penalty.
    """

    # TRL labels a reward function's metrics with its `__name__`.
    __name__ = "rubric"

    def __init__(self, client: RunClient, config: RunConfig, eos_token_ids: list[int]) -> None:
        self.eos_token_ids = eos_token_ids
        self.step_response = StepResponse()
        """The site's response to the latest step."""
        self.zero_advantage_mask: list[bool] = []
        """For each of this process's latest rollouts: whether it is unscored, or its group's rewards are all equal."""
        self._client = client
        self._config = config

    def __call__(
        self,
        completions: list[Messages],
        completion_ids: list[list[int]],
        query: list[str],
        trainer_state: "TrainerState",
        **_: Any,
    ) -> list[float | None]:
        """Score the rollouts of all processes in one batch, and return the rewards of this process's `completions`.

        `query` is the data set's column of query IDs.
        """
        local_rollouts = []
        for query_id, messages, token_ids in zip(query, completions, completion_ids, strict=True):
            is_truncated = token_ids[-1] not in self.eos_token_ids
            rollout = Rollout(query=query_id, text=messages[-1].get("content") or "", cut_off=is_truncated)
            local_rollouts.append(_SampledRollout(rollout, len(token_ids)))
        all_rollouts = all_gather(local_rollouts)
        step = trainer_state.global_step // self._config.num_iterations + 1
        result = run_on_main_process(lambda: self._score_step(step, all_rollouts))

        start = get_rank() * len(local_rollouts)
        local_slice = slice(start, start + len(local_rollouts))
        self.step_response = result.step_response
        self.zero_advantage_mask = _build_zero_advantage_mask(result.rewards, self._config.num_generations)[local_slice]
        return result.rewards[local_slice]

    def _score_step(self, step: int, sampled_rollouts: list[_SampledRollout]) -> _StepResult:
        """Have the site score `sampled_rollouts`, report them as `step`, and subtract the length penalties."""
        started_at = perf_counter()
        batch_id, results = self._client.score_batch(Batch(rollouts=[sampled.rollout for sampled in sampled_rollouts]))
        scored_at = perf_counter()
        token_counts = [sampled.token_count for sampled in sampled_rollouts]
        step_response = self._client.report_step(step, StepReport(batch=batch_id, mean_tokens=fmean(token_counts)))

        scores = [result.score for result in results if result.score is not None]
        logger.info(
            "Step %d: mean score %s, judging %.2f s, diagnostics %.3f s",
            step,
            f"{fmean(scores):.3f}" if scores else "none",
            scored_at - started_at,
            perf_counter() - scored_at,
        )
        rewards = [
            None if result.score is None else result.score - self._compute_length_penalty(token_count)
            for result, token_count in zip(results, token_counts, strict=True)
        ]
        return _StepResult(rewards, step_response)

    def _compute_length_penalty(self, token_count: int) -> float:
        """Compute the linear penalty for a rollout of `token_count` tokens, plus DAPO's overlong penalty."""
        length_fraction = token_count / self._config.max_completion_length
        penalty = self._config.length_penalty * length_fraction
        if self._config.algorithm == "dapo":
            penalty += max(0.0, (length_fraction - 1) / OVERLONG_FRACTION + 1)
        return penalty


def _build_zero_advantage_mask(rewards: list[float | None], group_size: int) -> list[bool]:
    """For each of `rewards`, return whether it is None, or its group of `group_size` has no two different rewards."""
    mask = []
    for start in range(0, len(rewards), group_size):
        group_rewards = rewards[start : start + group_size]
        has_variance = len(set(group_rewards) - {None}) > 1
        mask += [reward is None or not has_variance for reward in group_rewards]
    return mask
