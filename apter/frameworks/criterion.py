"""A leaf criterion of a framework, with its path in the tree. The library treats a framework as a list of these."""

from collections.abc import Collection, Iterator
from itertools import count

from pydantic import BaseModel, ConfigDict, Field, field_validator

MAX_CRITERIA = 5_000
MAX_NAME_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 10_000
MAX_WEIGHT = 100

FIELD_LABELS = {
    "domain": "Domain",
    "subdomain": "Sub-domain",
    "capability": "Capability",
    "id": "ID",
    "name": "Criterion",
    "definition": "Scope",
    "weight": "Weight",
    "met_example": "Example of meeting it",
    "unmet_example": "Example of failing it",
}
"""The column heading of each field in a framework file, in column order."""
GROUP_FIELDS = ("domain", "subdomain", "capability")


class Criterion(BaseModel):
    """A leaf criterion. One that was read from a file may have no ID yet."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    id: str = Field("", max_length=MAX_NAME_LENGTH)
    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    definition: str = Field("", max_length=MAX_DESCRIPTION_LENGTH)
    domain: str = Field("General", max_length=MAX_NAME_LENGTH)
    subdomain: str = Field("", max_length=MAX_NAME_LENGTH)
    capability: str = Field("", max_length=MAX_NAME_LENGTH)
    weight: float = Field(1, ge=-MAX_WEIGHT, le=MAX_WEIGHT)
    met_example: str = Field("", max_length=MAX_DESCRIPTION_LENGTH)
    unmet_example: str = Field("", max_length=MAX_DESCRIPTION_LENGTH)

    @field_validator("name", *GROUP_FIELDS)
    @classmethod
    def _replace_no_break_spaces(cls, name: str) -> str:
        """Normalize the spaces in `name`, because imports match by name and pasted text often has no-break spaces."""
        return name.replace("\xa0", " ")

    @field_validator("weight")
    @classmethod
    def _validate_weight(cls, weight: float) -> float:
        if not weight:
            raise ValueError("a weight cannot be 0")
        return weight

    @property
    def path(self) -> tuple[str, ...]:
        """The names of its groups from the root down, without the levels that it skips."""
        return tuple(name for name in (self.domain, self.subdomain, self.capability) if name)

    @property
    def is_penalty(self) -> bool:
        return self.weight < 0

    def has_same_scope(self, other: "Criterion | None") -> bool:
        """Return whether the items written for this criterion are valid for `other`, as after a rename or a move."""
        return other is not None and other.definition == self.definition and other.is_penalty == self.is_penalty


def generate_unused_ids(used_ids: Collection[str]) -> Iterator[str]:
    """Yield C-001, C-002 and so on, skipping `used_ids`. An ID does not encode a path, because criteria can move."""
    criterion_ids = (f"C-{number:03}" for number in count(1))
    return (criterion_id for criterion_id in criterion_ids if criterion_id not in used_ids)
