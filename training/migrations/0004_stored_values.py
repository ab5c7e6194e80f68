"""Rename the keys and values that rows of format 1 store."""

from django.db import migrations

from workspace.db.migration_operations import DeleteRows, Row, UpdateRows, rename_keys

SETTING_NAMES = {
    "rollouts_per_query": "num_generations",
    "max_tokens": "max_completion_length",
    "passes": "num_iterations",
    "processes": "process_count",
    "micro_batch": "per_device_batch_size",
    "vllm": "use_vllm",
    "snapshot_every": "snapshot_interval",
    "observations": "window_size",
    "failure_rate": "failure_threshold",
    "counts": "consecutive_windows",
    "repair_every": "repair_interval",
    "sft_batch": "sft_batch_size",
    "untargeted": "control_sample_counts",
}
PAYLOAD_KEYS = {
    "plan": "preflight_id",
    "number": "run_number",
    "key": "batch_key",
    "repair": "repair_id",
    "id": "evaluation_id",
}
JOB_KINDS = [
    "training.check",
    "training.run",
    "training.score",
    "training.repair",
    "training.evaluate",
    "training.outside",
]


def rename_settings(row: Row) -> None:
    row["settings"] = rename_keys(row["settings"], SETTING_NAMES)


def rename_payload_keys(row: Row) -> None:
    row["payload"] = rename_keys(row["payload"], PAYLOAD_KEYS)


class Migration(migrations.Migration):
    dependencies = [("training", "0003_standard_names"), ("exchange", "0003_standard_names")]

    operations = [
        UpdateRows("Run", rename_settings, ["settings"]),
        UpdateRows("RunPreflight", rename_settings, ["settings"]),
        # The keys of the cached JSON have changed, and the old ones would load as empty statistics.
        DeleteRows("FailureStatisticsCache"),
        *(UpdateRows("workspace.Job", rename_payload_keys, ["payload"], where={"kind": kind}) for kind in JOB_KINDS),
    ]
