"""Snapshots: the trained weights and their model card in a zip archive."""

import json
import shutil
import zipfile
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from apter.training.protocol import RunInputs

# This package is part of either of the first two distributions.
REPORTED_DISTRIBUTIONS = ("apter-workbench", "apter-library", "torch", "transformers", "peft", "trl", "accelerate")


def create_snapshot_archive(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, inputs: RunInputs, step: int, run_directory: Path
) -> Path:
    """Save `model`, `tokenizer` and a model card for `step` to an archive in `run_directory`, and return its path."""
    snapshot_directory = run_directory / "snapshot"
    shutil.rmtree(snapshot_directory, ignore_errors=True)
    model.save_pretrained(snapshot_directory)
    tokenizer.save_pretrained(snapshot_directory)
    (snapshot_directory / "README.md").write_text(_render_model_card(inputs, step), encoding="utf-8")

    archive_path = run_directory / "snapshot.zip"
    # The archive is not compressed, because weights hardly shrink.
    with zipfile.ZipFile(archive_path, "w") as archive:
        for path in snapshot_directory.iterdir():
            archive.write(path, path.name)
    return archive_path


def _render_model_card(inputs: RunInputs, step: int) -> str:
    config = inputs.config
    settings_json = json.dumps(config.to_api_dict(), separators=(",", ":"))
    entries = {
        "Base model": inputs.policy,
        "Steps": f"{step:,} of {config.steps:,}",
        **inputs.provenance,
        "Seed": config.seed,
        "Settings": f"`{settings_json}`",
        "Libraries": _format_installed_versions(),
    }
    artifact_type = "LoRA adapter" if config.lora_rank else "Model"
    entry_lines = "".join(f"- {label}: {value}\n" for label, value in entries.items())
    return f"# {artifact_type} trained with {config.display_name}\n\n{entry_lines}"


def _format_installed_versions() -> str:
    """List the name and version of each of `REPORTED_DISTRIBUTIONS` that is installed."""
    versions = []
    for name in REPORTED_DISTRIBUTIONS:
        with suppress(PackageNotFoundError):
            versions.append(f"{name} {version(name)}")
    return ", ".join(versions)
