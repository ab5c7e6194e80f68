"""Compares two OpenAPI schemas by what a client sends and receives."""

import re
from typing import NamedTuple

PRIVATE_PATH_PREFIX = "/api/runs/"


class FieldSummary(NamedTuple):
    types: frozenset
    is_required: bool


def iter_alternatives(schema, document):
    """Yield each plain schema that `schema` can be, with references and unions resolved."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        yield from iter_alternatives(document["components"]["schemas"][name], document)
    elif members := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        for member in members:
            yield from iter_alternatives(member, document)
    else:
        yield schema


def summarize_fields(schema, document, field_path, is_required=False):
    """Return a FieldSummary for `schema` and for everything nested in it, by dotted path."""
    fields = {}
    types = set()
    for alternative in iter_alternatives(schema, document):
        declared_type = alternative.get("type", [])
        types.update([declared_type] if isinstance(declared_type, str) else declared_type)
        for name, child in alternative.get("properties", {}).items():
            fields |= summarize_fields(child, document, f"{field_path}.{name}", name in alternative.get("required", []))
        for keyword in ("items", "additionalProperties"):
            if isinstance(alternative.get(keyword), dict) and alternative[keyword]:
                fields |= summarize_fields(alternative[keyword], document, f"{field_path}[]")
    return fields | {field_path: FieldSummary(frozenset(types - {"null"}), is_required)}


def summarize_operation(operation, document):
    """Return the fields of an operation's query string, request body and successful response."""
    fields = {}
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "query":
            field_path = f"query.{parameter['name']}"
            fields |= summarize_fields(parameter["schema"], document, field_path, parameter.get("required", False))
    for content in operation.get("requestBody", {}).get("content", {}).values():
        fields |= summarize_fields(content["schema"], document, "body")
    for status_code, response in operation["responses"].items():
        if int(status_code) < 300:
            schema = response.get("content", {}).get("application/json", {}).get("schema", {})
            fields |= summarize_fields(schema, document, f"response{status_code}")
    return fields


def get_operations(document):
    """Return the operations by method and path. A path parameter with fixed choices is expanded."""
    operations = {}
    for path, path_operations in document["paths"].items():
        for method, operation in path_operations.items():
            paths = [path]
            for parameter in operation.get("parameters", []):
                if parameter["in"] == "path" and "enum" in parameter["schema"]:
                    paths = [path.replace(f"{{{parameter['name']}}}", choice) for choice in parameter["schema"]["enum"]]
            for expanded_path in paths:
                operations[f"{method.upper()} {re.sub(r'{.*?}', '*', expanded_path)}"] = operation
    return operations


def find_incompatibilities(old_document, new_document):
    """Yield a message for each way in which a client of `old_document` would fail against `new_document`."""
    new_operations = get_operations(new_document)
    for route, old_operation in get_operations(old_document).items():
        if PRIVATE_PATH_PREFIX in route:
            continue
        if route not in new_operations:
            yield f"{route} is missing"
            continue
        old_fields = summarize_operation(old_operation, old_document)
        new_fields = summarize_operation(new_operations[route], new_document)
        for field_path, old_field in old_fields.items():
            new_field = new_fields.get(field_path)
            if new_field is None:
                yield f"{route}: {field_path} is missing"
            elif old_field.types and new_field.types and not old_field.types & new_field.types:
                yield f"{route}: {field_path} was {sorted(old_field.types)} and is {sorted(new_field.types)}"
        for field_path, new_field in new_fields.items():
            was_required = field_path in old_fields and old_fields[field_path].is_required
            if new_field.is_required and not was_required and not field_path.startswith("response"):
                yield f"{route}: {field_path} is newly required"
