"""Upload, extraction and deletion of snapshots, which can be far larger than one request."""

import json
import shutil
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from apter.errors import InvalidInputError
from training.actions.locking import lock_run
from training.models import Run, Snapshot
from workspace.actions.audit import record_audit_entry
from workspace.jobs.queue import finish_unleased_job
from workspace.model_allowlist import validate_model_source
from workspace.models import Job, User

MAX_SNAPSHOT_BYTES = 200 * 1024**3


def receive_snapshot_part(run: Run, step_number: int, offset: int, size_bytes: int, content: bytes) -> None:
    """Store `content` as the part at `offset` of an archive of `size_bytes`. The last part creates the snapshot.

    Parts arrive in order, but any part may arrive twice, or at another web process.
    """
    end_offset = offset + len(content)
    if not (content and 1 <= step_number <= run.config.steps and end_offset <= size_bytes <= MAX_SNAPSHOT_BYTES):
        raise InvalidInputError(
            f"Cannot store bytes {offset} to {end_offset} of {size_bytes} for step {step_number}. "
            f"A snapshot is of a step from 1 to {run.config.steps}, and of {MAX_SNAPSHOT_BYTES >> 30} GB at most."
        )
    is_last_part = end_offset == size_bytes
    if is_last_part and offset > 0 and _is_upload_complete(run, step_number, size_bytes):
        return
    part_name = _get_part_name(run, offset)
    default_storage.delete(part_name)
    default_storage.save(part_name, ContentFile(content))
    if is_last_part:
        snapshot = Snapshot(run=run, step=step_number, size_bytes=size_bytes)
        part_names = _join_parts(snapshot)
        _save_snapshot(snapshot)
        for name in part_names:
            default_storage.delete(name)


def delete_snapshots_from(run: Run, first_step: int) -> None:
    """Delete the run's snapshots of step `first_step` and later, with their files."""
    for snapshot in run.snapshots.filter(step__gte=first_step):
        _delete_with_files(snapshot)


@transaction.atomic
def delete_snapshot(snapshot: Snapshot, *, actor: User) -> None:
    """Delete `snapshot` and its files, unless its run is still active."""
    run = snapshot.run
    if run.job.is_active:
        raise InvalidInputError(f"Wait until run {run.number} has ended.")
    record_audit_entry(run.project, "snapshot.deleted", actor=actor, run=run.number, step=snapshot.step)
    _delete_with_files(snapshot)


def extract_snapshot(snapshot: Snapshot) -> Path:
    """Extract `snapshot` to this worker's disk if needed, and return its directory.

    Raise if it is an adapter whose base model the project may not load.
    """
    directory = _get_extraction_directory(snapshot)
    if not directory.exists():
        directory.parent.mkdir(exist_ok=True)
        with default_storage.open(snapshot.storage_name) as stored_file, zipfile.ZipFile(stored_file) as archive:
            temporary_directory = Path(mkdtemp(dir=directory.parent))
            archive.extractall(temporary_directory)
        temporary_directory.rename(directory)
    adapter_config_path = directory / "adapter_config.json"
    if adapter_config_path.exists():
        base_model = json.loads(adapter_config_path.read_bytes()).get("base_model_name_or_path")
        validate_model_source(snapshot.run.project, str(base_model), "")
    return directory


def _is_upload_complete(run: Run, step_number: int, size_bytes: int) -> bool:
    """Return whether this snapshot exists and no new upload has begun, which means that a last part is a repeat."""
    if default_storage.exists(_get_part_name(run, 0)):
        return False
    return run.snapshots.filter(step=step_number, size_bytes=size_bytes).exists()


def _join_parts(snapshot: Snapshot) -> list[str]:
    """Concatenate the uploaded parts into the snapshot's file, and return their storage names."""
    part_names = []
    with TemporaryFile(dir=settings.DATA_DIR) as archive:
        while archive.tell() < snapshot.size_bytes:
            part_name = _get_part_name(snapshot.run, archive.tell())
            if not default_storage.exists(part_name):
                raise InvalidInputError(f"The part of this snapshot at offset {archive.tell()} is missing.")
            with default_storage.open(part_name) as part:
                shutil.copyfileobj(part, archive)
            part_names.append(part_name)
        default_storage.save(snapshot.storage_name, File(archive))
    return part_names


@transaction.atomic
def _save_snapshot(snapshot: Snapshot) -> None:
    """Save `snapshot`, replacing those of the same and later steps.

    A manually started run has no worker to finish its job, so its final or pause snapshot does that.
    """
    run = snapshot.run
    lock_run(run)
    delete_snapshots_from(run, snapshot.step)
    snapshot.save()
    if snapshot.step == run.config.steps:
        finish_unleased_job(run.job, Job.State.DONE, "Trained. The weights are ready.")
    elif run.pause_reason:
        finish_unleased_job(run.job, Job.State.PAUSED, run.pause_reason)


def _delete_with_files(snapshot: Snapshot) -> None:
    transaction.on_commit(partial(default_storage.delete, snapshot.storage_name))
    shutil.rmtree(_get_extraction_directory(snapshot), ignore_errors=True)
    snapshot.delete()


def _get_part_name(run: Run, offset: int) -> str:
    return f"snapshots/{run.uuid}-{offset}.part"


def _get_extraction_directory(snapshot: Snapshot) -> Path:
    return settings.DATA_DIR / "unpacked" / str(snapshot.uuid)
