"""The messages between a trainer and the site.

`ExternalRun`, `ExternalBatch`, `ExternalRollout`, `BatchState` and `RolloutScore` are bodies of the project API, which
downloaded reward files use, so their fields are fixed. The other messages are private to our own trainer.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from apter.cases import MAX_MESSAGES, Message, Name, Text
from apter.training.config import MAX_ROLLOUTS, MAX_STEPS, RunConfig


class ProtocolMessage(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class RunQuery(ProtocolMessage):
    """A query that the run trains on."""

    id: str
    prompt: list[dict[str, str]]


class RunInputs(ProtocolMessage):
    """Everything that a trainer needs to start. `provenance` has additional entries for the model card."""

    policy: str
    config: RunConfig
    queries: list[RunQuery]
    provenance: dict[str, str]


class Rollout(ProtocolMessage):
    """A sampled response to the query with the ID `query`. `cut_off` is true if it reached the token limit."""

    query: Name
    text: Text
    cut_off: bool = False


class Batch(ProtocolMessage):
    """The rollouts of one step."""

    rollouts: list[Rollout] = Field(min_length=1, max_length=MAX_ROLLOUTS)


class RolloutScore(ProtocolMessage):
    """`failed` has an entry for each criterion ID with a scored verdict. The empty ID stands for Unassigned."""

    score: float | None = None
    failed: dict[str, bool] = {}
    withdrawn: bool = False
    reason: str = ""
    neutral: float = Field(
        0, description="The mean score on its query, for a trainer that needs a number where `score` is null."
    )


class BatchState(ProtocolMessage):
    """`results` is null while the judge is running. `error` is set if it failed."""

    id: str
    results: list[RolloutScore] | None = None
    error: str = ""


class StepReport(ProtocolMessage):
    """Records the scored batch with the ID `batch` as a step. The site counts its failures from the stored verdicts."""

    batch: Name
    mean_tokens: float = Field(ge=0)


class StepResponse(ProtocolMessage):
    """The site's reply to a `StepReport`. With `has_sft_samples`, the trainer runs SFT before the next step."""

    has_sft_samples: bool = False
    should_pause: bool = False
    excluded_query_ids: list[str] = []
    gated_criteria: list[str] = []


class SftSample(ProtocolMessage):
    """A target response to the query with the ID `query`."""

    query: str
    text: str


class SftSamples(ProtocolMessage):
    """`samples` is null while they are being generated. `error` is set if that failed."""

    samples: list[SftSample] | None = None
    error: str = ""


class TrainerStatus(ProtocolMessage):
    """The content of a trainer's status file, which its supervisor reads. See `apter.training.status`."""

    retry_message: str = ""
    """Set while a request to the site is being retried."""
    error_message: str = ""
    """Why the trainer stopped."""
    is_crash: bool = False
    """True if `error_message` describes an unexpected exception, and was not written for the user."""


class ExternalRun(ProtocolMessage):
    """A run of the user's own trainer. All clients that send the same name join the same run."""

    name: str = Field(min_length=1, max_length=200)
    policy: str = Field("your own model", min_length=1, max_length=500)
    steps: int = Field(100, ge=1, le=MAX_STEPS, description="The planned number. It grows if the trainer continues.")
    rollouts_per_step: int = Field(64, ge=1, le=MAX_ROLLOUTS, description="For batches that name no step.")
    judge: Name = Field("", description="A choice of judge. Empty: the active one.")
    reward: Literal["rubric", "taxonomy"] = "rubric"


class ExternalRollout(ProtocolMessage):
    """A rollout of an external run. It identifies its query by ID, or else by prompt."""

    query: Name = ""
    prompt: list[Message] = Field([], max_length=MAX_MESSAGES)
    text: Text
    cut_off: bool = False
    tokens: int | None = Field(None, ge=0, le=10**7)


class ExternalBatch(ProtocolMessage):
    """Rollouts of an external run to score."""

    step: int | None = Field(None, ge=1, le=MAX_STEPS, description="It replaces this step and all later ones.")
    rollouts: list[ExternalRollout] = Field(min_length=1, max_length=MAX_ROLLOUTS)
