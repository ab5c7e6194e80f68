"""Rename the payload keys of the judging app's jobs, which are the parameter names of their handlers."""

from functools import partial

from django.db import migrations

from workspace.db.migration_operations import Row, UpdateRows, rename_keys

NEW_PAYLOAD_KEYS_BY_KIND = {
    "judging.sample": {"connection": "connection_id"},
    "judging.judge": {"judge": "judge_id"},
    "judging.retry": {"judge": "judge_id"},
    "judging.adopt": {"judge": "judge_id"},
    "judging.classify": {"judge": "judge_id"},
    "judging.try": {"trial": "preview_id"},
    "judging.propose": {"connection": "connection_id", "mode": "mode_id"},
    "annotation.mine": {
        "miner": "miner_connection_id",
        "most": "max_traces",
        "hold_back": "use_holdout",
        "afresh": "discard_existing_modes",
        "policy": "policy_connection_id",
    },
}


def rename_payload_keys(new_keys: dict[str, str], job: Row) -> None:
    job["payload"] = rename_keys(job["payload"], new_keys)


class Migration(migrations.Migration):
    dependencies = [("judging", "0003_standard_names"), ("exchange", "0003_standard_names")]

    operations = [
        UpdateRows("workspace.Job", partial(rename_payload_keys, new_keys), ["payload"], where={"kind": kind})
        for kind, new_keys in NEW_PAYLOAD_KEYS_BY_KIND.items()
    ]
