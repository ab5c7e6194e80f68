"""Simpler variants of a JSON schema, for servers that support only a subset of the standard.

A variant only constrains generation less. The caller still validates the reply against the full schema.
"""

import re
import threading
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from apter.text import compute_digest

JsonSchema = dict[str, Any]

LIMIT_KEYWORDS = (
    "minItems",
    "maxItems",
    "uniqueItems",
    "minLength",
    "maxLength",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
)
SCHEMA_MAP_KEYWORDS = ("properties", "$defs")
SCHEMA_LIST_KEYWORDS = ("anyOf", "allOf", "oneOf", "prefixItems")

_ESCAPED_CHARACTER_PATTERN = re.compile(r'["\\\x00-\x1f]')


class SchemaLevel(IntEnum):
    """How much of a schema is sent. Each level also omits what the previous one does."""

    FULL = 0
    NO_ESCAPED_LITERALS = 1
    """Omits each `enum` or `const` with a character that JSON escapes. OpenAI rejects `"` and line breaks there."""
    NO_LIMITS = 2
    """Moves `LIMIT_KEYWORDS` to the description. Anthropic rejects `maxItems`, and `minItems` above 1."""
    NO_SCHEMA = 3


@dataclass(frozen=True)
class SchemaVariant:
    """A schema as it is sent at `level`. `schema` is None at `SchemaLevel.NO_SCHEMA`."""

    level: SchemaLevel
    schema: JsonSchema | None


class SchemaFallback:
    """Lists the variants of a schema to try on one server, and remembers which of them it accepted.

    A simplification that was needed once applies to all later schemas. `NO_SCHEMA` applies only to the schema that
    needed it, because a server that rejects one schema for its size still enforces the others.
    """

    def __init__(self) -> None:
        self._first_level = SchemaLevel.FULL
        self._rejected_schema_digests: set[str] = set()
        self._lock = threading.Lock()

    def list_variants(self, schema: JsonSchema) -> list[SchemaVariant]:
        """List the distinct variants of `schema` that are not known to fail, strictest first. The last has none."""
        no_schema = SchemaVariant(SchemaLevel.NO_SCHEMA, None)
        if self._rejected_schema_digests and compute_digest(schema) in self._rejected_schema_digests:
            return [no_schema]
        variants: list[SchemaVariant] = []
        for level in map(SchemaLevel, range(self._first_level, SchemaLevel.NO_SCHEMA)):
            simplified_schema = _simplify_schema(schema, level)
            if not variants or simplified_schema != variants[-1].schema:
                variants.append(SchemaVariant(level, simplified_schema))
        return [*variants, no_schema]

    def record_accepted_level(self, schema: JsonSchema, level: SchemaLevel) -> None:
        """Remember that the server accepted `schema` at `level`."""
        with self._lock:
            if level is SchemaLevel.NO_SCHEMA:
                self._rejected_schema_digests.add(compute_digest(schema))
            else:
                self._first_level = max(self._first_level, level)


def _simplify_schema(schema: JsonSchema, level: SchemaLevel) -> JsonSchema:
    """Return `schema` without what `level` omits, in its subschemas too. `schema` is not modified."""
    if level is SchemaLevel.FULL:
        return schema
    simplified_schema = {keyword: _simplify_subschemas(keyword, value, level) for keyword, value in schema.items()}
    if _has_escaped_literal(schema):
        simplified_schema.pop("enum", None)
        simplified_schema.pop("const", None)
    if level is SchemaLevel.NO_LIMITS:
        limits = [f"{keyword}: {simplified_schema.pop(keyword)}." for keyword in LIMIT_KEYWORDS if keyword in schema]
        if limits:
            simplified_schema["description"] = " ".join([schema.get("description", ""), *limits]).lstrip()
    return simplified_schema


def _simplify_subschemas(keyword: str, value: Any, level: SchemaLevel) -> Any:
    """Return the `value` of `keyword`, with any schemas in it simplified to `level`."""
    if keyword in SCHEMA_MAP_KEYWORDS:
        return {name: _simplify_schema(subschema, level) for name, subschema in value.items()}
    if keyword in SCHEMA_LIST_KEYWORDS:
        return [_simplify_schema(subschema, level) for subschema in value]
    if keyword == "items" and isinstance(value, dict):
        return _simplify_schema(value, level)
    return value


def _has_escaped_literal(schema: JsonSchema) -> bool:
    literals = [*schema.get("enum", []), schema.get("const")]
    return any(isinstance(literal, str) and _ESCAPED_CHARACTER_PATTERN.search(literal) for literal in literals)
