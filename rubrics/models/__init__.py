"""The models of the rubrics app."""

from rubrics.models.generation import Generation, GenerationTask, Instruction, Route, Stage
from rubrics.models.spot_checks import SpotCheck, SpotCheckEntry
from rubrics.models.versions import Hold, Item, ItemVersion, Query, Rubric

__all__ = [
    "Generation",
    "GenerationTask",
    "Hold",
    "Instruction",
    "Item",
    "ItemVersion",
    "Query",
    "Route",
    "Rubric",
    "SpotCheck",
    "SpotCheckEntry",
    "Stage",
]
