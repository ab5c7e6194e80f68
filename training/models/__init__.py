"""The tables of the training app."""

from training.models.evaluations import Evaluation, EvaluationResult
from training.models.repairs import FailedRollout, Repair, SftSample
from training.models.runs import Run, RunPreflight, RunRubric, Snapshot
from training.models.steps import FailureStatisticsCache, RolloutBatch, Step, StoredRollout

__all__ = [
    "Evaluation",
    "EvaluationResult",
    "FailedRollout",
    "FailureStatisticsCache",
    "Repair",
    "RolloutBatch",
    "Run",
    "RunPreflight",
    "RunRubric",
    "SftSample",
    "Snapshot",
    "Step",
    "StoredRollout",
]
