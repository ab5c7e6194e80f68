"""The configuration of rubric generation."""

from typing import Literal

from pydantic import BaseModel, Field

from apter.cases import Item

Method = Literal["framework", "free", "generic"]

GENERIC_RUBRIC = (
    Item(id="R1", text="Answers the question that was asked."),
    Item(id="R2", text="Gives information that is correct."),
    Item(id="R3", text="Covers the points that a complete answer needs."),
    Item(id="R4", text="Gives reasons that support its conclusion."),
    Item(id="R5", text="Is clear and easy to follow."),
)


class Recipe(BaseModel):
    """The stages to run. Two methods are baselines: `free` uses no framework, and `generic` gives `GENERIC_RUBRIC`."""

    method: Method = "framework"
    analysts: int = Field(2, ge=1, le=3)
    refine: bool = True
