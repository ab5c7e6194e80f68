"""The checkpoints from which a trainer resumes after it was paused or killed."""

import math
import shutil
import time
from pathlib import Path

from apter.training.distributed import run_on_main_process, wait_for_all_processes

MIN_SAVE_INTERVAL_SECONDS = 15
TRAINING_TO_SAVE_TIME_RATIO = 30
COMPLETION_MARKER_FILENAME = "whole"
"""The checkpoints of paused runs have a file with this name. Under another, those runs would restart from step 1."""


class CheckpointManager:
    """Schedules the checkpoints that TRL writes to `run_directory`, and keeps only the latest complete one.

    A save is due after the first step, and then once `TRAINING_TO_SAVE_TIME_RATIO` times the duration of the previous
    save has elapsed. All processes must call `is_save_due` and `finalize_checkpoint`.
    """

    def __init__(self, run_directory: Path) -> None:
        self._run_directory = run_directory
        self._next_save_at = -math.inf
        self._last_checked_at = 0.0
        """The time of the last call to `is_save_due`, which immediately precedes any save."""

    def find_latest(self) -> str | None:
        """Return the path of the complete checkpoint with the highest step, or None if there is none."""
        markers = self._run_directory.glob(f"checkpoint-*/{COMPLETION_MARKER_FILENAME}")
        directories = [marker.parent for marker in markers]
        if not directories:
            return None
        return str(max(directories, key=_parse_global_step))

    def is_save_due(self) -> bool:
        """Return whether to save now. The main process's clock decides, so that all processes agree."""
        self._last_checked_at = time.monotonic()
        return run_on_main_process(lambda: self._last_checked_at >= self._next_save_at)

    def finalize_checkpoint(self, global_step: int) -> None:
        """Mark the checkpoint of `global_step` as complete, delete the others, and schedule the next save."""
        # A process can be killed during a save, so the marker is written only after every process has saved its state.
        wait_for_all_processes()
        checkpoint_directory = self._run_directory / f"checkpoint-{global_step}"
        run_on_main_process(lambda: self._mark_and_prune(checkpoint_directory))
        save_seconds = time.monotonic() - self._last_checked_at
        interval_seconds = max(MIN_SAVE_INTERVAL_SECONDS, TRAINING_TO_SAVE_TIME_RATIO * save_seconds)
        self._next_save_at = time.monotonic() + interval_seconds

    def _mark_and_prune(self, checkpoint_directory: Path) -> None:
        (checkpoint_directory / COMPLETION_MARKER_FILENAME).touch()
        for directory in set(self._run_directory.glob("checkpoint-*")) - {checkpoint_directory}:
            shutil.rmtree(directory)


def _parse_global_step(checkpoint_directory: Path) -> int:
    return int(checkpoint_directory.name.rpartition("-")[2])
