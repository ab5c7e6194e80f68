"""An upload, from its creation through its preview to its import."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from apter.errors import InvalidInputError
from apter.formats.hf_datasets import HUB_DATASET_PATTERN
from apter.text import replace_nul_characters
from exchange.actions.import_counts import ImportCounts
from exchange.actions.imports import CaseImporter
from exchange.archives.zip_format import is_archive
from exchange.models import MAX_UPLOAD_NAME_LENGTH, ImportOptions, Upload
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.model_allowlist import require_hub_enabled
from workspace.models import Job, Project, User

UPLOAD_RETENTION = timedelta(days=7)
PREVIEW_JOB_KIND = "exchange.preview"
IMPORT_JOB_KIND = "exchange.import"


def create_upload(project: Project, source: "File[Any] | str") -> Upload:
    """Create an upload from `source`, a file or the name of a data set on Hugging Face, and delete expired ones."""
    for expired_upload in project.uploads.filter(created_at__lt=timezone.now() - UPLOAD_RETENTION):
        delete_upload(expired_upload)
    if isinstance(source, str):
        return _create_data_set_upload(project, source)
    if is_archive(source):
        raise InvalidInputError("This is a whole project's archive. A site admin imports it from the list of projects.")
    name = replace_nul_characters(source.name or "")[-MAX_UPLOAD_NAME_LENGTH:]
    stored_name = default_storage.save(f"uploads/{uuid.uuid4()}", source)
    return project.uploads.create(name=name, stored_name=stored_name)


@transaction.atomic
def start_preview(upload: Upload, options: ImportOptions, *, actor: User) -> Job:
    """Discard the preview of `upload`, and queue a job that builds a new one with `options`."""
    upload.preview = None
    return _start_job(upload, options, PREVIEW_JOB_KIND, f"Read {upload.name}", actor)


@transaction.atomic
def start_import(upload: Upload, options: ImportOptions, *, actor: User) -> Job:
    """Queue a job that imports `upload` with `options`."""
    return _start_job(upload, options, IMPORT_JOB_KIND, f"Import {upload.name}", actor)


def preview_upload(upload_id: int, context: JobContext) -> None:
    """Read the upload and store its preview, unless its options have changed in the meantime."""
    upload = _get_upload(context.project, upload_id)
    context.set_message("Checking the file.")
    with _open_importer(context.project, upload) as importer:
        preview = importer.build_preview(context.send_heartbeat)
    preview_json = preview.model_dump(mode="json", exclude_defaults=True)
    Upload.objects.filter(id=upload_id, options=upload.options).update(preview=preview_json)


def import_upload(upload_id: int, context: JobContext) -> ImportCounts:
    """Validate the upload, store its cases, and delete it."""
    upload = _get_upload(context.project, upload_id)
    context.set_message("Checking the file.")
    with _open_importer(context.project, upload) as importer:
        preview = importer.validate_file(context.send_heartbeat)
        context.start_progress(preview.counts.get("queries", 0), "Importing.")
        counts = importer.store_cases(actor=context.user, advance_progress=context.advance_progress)
    delete_upload(upload)
    return counts


def delete_upload(upload: Upload) -> None:
    """Delete `upload`, its stored file, and the links from its preview jobs to its page."""
    if upload.stored_name:
        default_storage.delete(upload.stored_name)
    upload.project.jobs.filter(kind=PREVIEW_JOB_KIND, payload={"upload_id": upload.id}).update(result_url="")
    upload.delete()


def _create_data_set_upload(project: Project, data_set: str) -> Upload:
    require_hub_enabled()
    name = f"hf:{data_set.removeprefix('hf:')}"
    if not HUB_DATASET_PATTERN.fullmatch(name) or len(name) > MAX_UPLOAD_NAME_LENGTH:
        raise InvalidInputError("A data set is named as OWNER/NAME, or OWNER/NAME:CONFIGURATION.")
    return project.uploads.create(name=name)


def _start_job(upload: Upload, options: ImportOptions, kind: str, title: str, actor: User) -> Job:
    """Store `options` and queue a job of `kind`. The options cannot change while an earlier job uses them."""
    options_json = options.model_dump()
    if upload.job and upload.job.is_active and upload.options != options_json:
        raise InvalidInputError("The file is still being read. Wait for that, or cancel it.")
    upload.options = options_json
    upload.job = enqueue_job(upload.project, kind, {"upload_id": upload.id}, actor=actor, title=title)
    upload.save()
    return upload.job


def _get_upload(project: Project, upload_id: int) -> Upload:
    upload = project.uploads.filter(id=upload_id).first()
    if upload is None:
        raise InvalidInputError("The uploaded file is no longer stored. Upload it again.")
    return upload


@contextmanager
def _open_importer(project: Project, upload: Upload) -> Iterator[CaseImporter]:
    options = ImportOptions(**upload.options)
    if upload.stored_name:
        with default_storage.open(upload.stored_name) as stored_file:
            yield CaseImporter(project, stored_file.file, upload.name, options)
    else:
        yield CaseImporter(project, None, upload.name, options)
