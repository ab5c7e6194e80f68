"""The JSON schemas of a judge's replies in the array and reasoned modes.

Class names and docstrings of the reply models are sent to the model as part of the schema, so they are prompt text.
"""

from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool, create_model, model_validator

MAX_FIELD_LENGTH = 240


# The schema forbids extra keys, as strict servers require, but validation still accepts a reply that has some.
class _ClosedSchema(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


class ReasonedEntry(_ClosedSchema):
    reason: str = Field(json_schema_extra={"maxLength": MAX_FIELD_LENGTH})
    quote: str = Field(json_schema_extra={"maxLength": MAX_FIELD_LENGTH})
    met: StrictBool


class _VerdictList(_ClosedSchema):
    @model_validator(mode="before")
    @classmethod
    def _wrap_bare_list(cls, value: object) -> object:
        """Accept a reply that is only the list, without the object around it."""
        return {"verdicts": value} if isinstance(value, list) else value


_NamedReasonedEntry = create_model("_Reasoned", __base__=ReasonedEntry)


def build_array_schema(item_count: int) -> type[Any]:
    """Build the model of a reply whose `verdicts` are `item_count` Booleans."""
    return _build_list_schema(StrictBool, item_count)


def build_reasoned_schema(item_count: int) -> type[Any]:
    """Build the model of a reply whose `verdicts` are `item_count` instances of `ReasonedEntry`."""
    return _build_list_schema(_NamedReasonedEntry, item_count)


@cache
def _build_list_schema(entry_type: Any, item_count: int) -> type[Any]:
    verdicts_field = (list[entry_type], Field(min_length=item_count, max_length=item_count))
    return create_model("Verdicts", __base__=_VerdictList, verdicts=verdicts_field)
