"""The JSON schema of each role's reply.

Criteria are an enumeration, so a reply cannot name an unknown one. Later roles refer to items by number, so an item
without a defect is neither modified nor generated again.

Class names and docstrings of the reply models are sent to the model as part of the schema, so they are prompt text.
"""

from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, create_model

MAX_ROUTED = 5
MAX_ITEMS = 6
MAX_REPLACEMENTS = 2

DefectType = Literal[
    "unclear", "not assessable", "irrelevant", "redundant", "surface bias", "unclear boundary", "weight"
]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=8, max_length=400)]
Importance = Literal[1, 2, 3]
Labels = tuple[str, ...]

_cache_schema = lru_cache(maxsize=512)


class _StrictSchema(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rewording(_StrictSchema):
    text: Sentence


class Replacement(_StrictSchema):
    text: Sentence
    importance: Importance


class ItemDefect(_StrictSchema):
    verdict: DefectType
    fix: Sentence


_ValidAuditEntry = create_model("Sound", __base__=_StrictSchema, verdict=Literal["sound"])
_DefectiveAuditEntry = create_model("Faulty", __base__=ItemDefect)


@_cache_schema
def build_domains_schema(names: Labels) -> type[Any]:
    """Build the schema of the domain router's reply: one or more of the group `names`."""
    domains = _build_list_type(_build_enum_type(names), 1, min(len(names), MAX_ROUTED))
    return _build_schema("Domains", domains=domains)


@_cache_schema
def build_routing_schema(labels: Labels) -> type[Any]:
    """Build the schema of the router's reply: up to `MAX_ROUTED` of the criterion `labels`."""
    return _build_schema("Routing", criteria=_build_list_type(_build_enum_type(labels), 0, MAX_ROUTED))


@_cache_schema
def build_link_schema(labels: Labels) -> type[Any]:
    """Build the schema of the linker's reply: one of `labels`."""
    return _build_schema("Link", criterion=_build_enum_type(labels))


@_cache_schema
def build_draft_schema(labels: Labels) -> type[Any]:
    """Build the schema of an analyst's reply, whose items each have one of the criterion `labels`, if there are any.

    The `answer` field comes first, so that the model derives its items from a concrete answer.
    """
    criterion_field = {"criterion": _build_enum_type(labels)} if labels else {}
    item_schema = _build_schema("Item", **criterion_field, text=Sentence, importance=Importance)
    answer_type = Annotated[str, Field(max_length=1000)]
    return _build_schema("Draft", answer=answer_type, items=_build_list_type(item_schema, 1, MAX_ROUTED))


@_cache_schema
def build_selection_schema(item_count: int) -> type[Any]:
    """Build the schema of the consolidator's reply: the numbers to `keep`, from 1 to `item_count`."""
    item_numbers = tuple(range(1, item_count + 1))
    return _build_schema("Selection", keep=_build_list_type(_build_enum_type(item_numbers), 1, MAX_ITEMS))


@_cache_schema
def build_audit_schema(item_count: int) -> type[Any]:
    """Build the schema of the auditor's reply: a field `item_N` for each item, which is an `ItemDefect` or not."""
    fields = {f"item_{number}": _ValidAuditEntry | _DefectiveAuditEntry for number in range(1, item_count + 1)}
    return _build_schema("Audit", **fields)


@_cache_schema
def build_refinement_schema(item_numbers: tuple[int, ...]) -> type[Any]:
    """Build the schema of the refiner's reply: a field `item_N` with the replacements for each of `item_numbers`."""
    fields = {f"item_{number}": _build_list_type(Replacement, 0, MAX_REPLACEMENTS) for number in item_numbers}
    return _build_schema("Refinement", **fields)


def _build_schema(name: str, **fields: Any) -> type[Any]:
    return create_model(name, __base__=_StrictSchema, **fields)


def _build_enum_type(values: tuple[str | int, ...]) -> Any:
    return Literal[values]


def _build_list_type(element_type: Any, min_length: int, max_length: int) -> Any:
    return Annotated[list[element_type], Field(min_length=min_length, max_length=max_length)]
