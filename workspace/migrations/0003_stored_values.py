"""Rename the keys and values that rows of format 1 store."""

from django.db import migrations

from workspace.db.migration_operations import DeleteRows, Row, UpdateRows, rename_keys

CAPABILITY_NAMES = {
    "rejects": "unsupported_parameters",
    "schemas": "supports_json_schema",
    "thinks": "is_reasoning_model",
    "counts_tokens": "reports_token_usage",
    "context": "context_length",
}


def rename_capabilities(row: Row) -> None:
    row["capabilities"] = rename_keys(row["capabilities"], CAPABILITY_NAMES)


def clear_payload(row: Row) -> None:
    row["payload"] = {}


class Migration(migrations.Migration):
    dependencies = [("workspace", "0002_standard_names"), ("exchange", "0003_standard_names")]

    operations = [
        UpdateRows("Connection", rename_capabilities, ["capabilities"]),
        # Every aggregate has a new name, and some have a new result format. A missing entry is computed on first use.
        DeleteRows("AggregateCacheEntry"),
        # A refresh job with an empty payload recomputes all aggregates, instead of one by its old name.
        UpdateRows("Job", clear_payload, ["payload"], where={"kind": "workspace.refresh"}),
    ]
