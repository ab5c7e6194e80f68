"""Rename the keys and values that rows of format 1 store."""

from django.db import migrations

from workspace.db.migration_operations import Row, UpdateRows, rename_keys

PREVIEW_KEYS = {
    "first": "first_cases",
    "problems": "row_errors",
    "bad_rows": "bad_row_count",
    "refusal": "error_message",
}


def rename_preview_keys(row: Row) -> None:
    if row["preview"]:
        row["preview"] = rename_keys(row["preview"], PREVIEW_KEYS)


def rename_payload_keys(row: Row) -> None:
    row["payload"] = rename_keys(row["payload"], {"upload": "upload_id"})


class Migration(migrations.Migration):
    dependencies = [("exchange", "0003_standard_names")]

    operations = [
        UpdateRows("Upload", rename_preview_keys, ["preview"]),
        UpdateRows("workspace.Job", rename_payload_keys, ["payload"], where={"kind": "exchange.preview"}),
        UpdateRows("workspace.Job", rename_payload_keys, ["payload"], where={"kind": "exchange.import"}),
    ]
