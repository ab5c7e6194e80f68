"""Status files, through which a trainer reports its retries and its error to the process that supervises it.

Each of the trainer's processes writes its own file in the run directory, so that no locking is needed. Files work even
while the site is unavailable.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from apter.errors import ApterError
from apter.text import replace_nul_characters
from apter.training.protocol import TrainerStatus

STATUS_FILE_PATTERN = "status-*.json"


class StatusWriter:
    """Writes the status file of this process in `run_directory`. It does nothing if that directory does not exist."""

    def __init__(self, run_directory: Path) -> None:
        # torch's launcher sets RANK for each process that it starts.
        self._path = run_directory / f"status-{os.environ.get('RANK', 'main')}.json"

    def set_retry_message(self, message: str) -> None:
        """Report that a request is being retried because of `message`, or, with "", that it no longer is."""
        self._write_status(TrainerStatus(retry_message=_sanitize_message(message)))

    @contextmanager
    def record_errors(self) -> Iterator[None]:
        """Report any exception that leaves the `with` block, and re-raise it."""
        try:
            yield
        except Exception as error:
            is_crash = not isinstance(error, ApterError | OSError)
            error_message = _sanitize_message(_describe_error(error))
            self._write_status(TrainerStatus(error_message=error_message, is_crash=is_crash))
            raise

    def _write_status(self, status: TrainerStatus) -> None:
        """Replace the file atomically. A failure is ignored, so that it cannot mask the error being reported."""
        temporary_path = self._path.with_suffix(".tmp")
        with suppress(OSError):
            temporary_path.write_text(status.model_dump_json(), encoding="utf-8")
            temporary_path.replace(self._path)


def read_trainer_status(run_directory: Path) -> TrainerStatus:
    """Merge the status files of all processes in `run_directory`. Without any, the result has no messages.

    When one process fails, the others crash in their next collective operation. An expected error therefore takes
    precedence over a crash, and an earlier error over a later one.
    """
    statuses = _read_statuses_by_age(run_directory)
    retry_message = next((status.retry_message for status in statuses if status.retry_message), "")
    failures = [status for status in statuses if status.error_message]
    root_cause = min(failures, key=lambda status: status.is_crash, default=TrainerStatus())
    return root_cause.model_copy(update={"retry_message": retry_message})


def delete_trainer_status(run_directory: Path) -> None:
    """Delete the status files that an earlier attempt left in `run_directory`."""
    for path in run_directory.glob(STATUS_FILE_PATTERN):
        path.unlink(missing_ok=True)


def _read_statuses_by_age(run_directory: Path) -> list[TrainerStatus]:
    """Read the valid status files in `run_directory`, oldest first."""
    timed_statuses = []
    for path in run_directory.glob(STATUS_FILE_PATTERN):
        with suppress(OSError, ValidationError):
            timed_statuses.append((path.stat().st_mtime_ns, TrainerStatus.model_validate_json(path.read_bytes())))
    timed_statuses.sort(key=lambda pair: pair[0])
    return [status for _, status in timed_statuses]


def _describe_error(error: Exception) -> str:
    """Return the message of an expected `error`, or the type and the first line of an unexpected one."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ApterError | OSError):
        return str(error)
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def _sanitize_message(message: str) -> str:
    """Replace the surrogates and NUL characters in `message`, which JSON or the database cannot store."""
    return replace_nul_characters(message.encode(errors="replace").decode())
