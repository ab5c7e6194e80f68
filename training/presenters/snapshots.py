"""The download of a snapshot."""

from django.core.files.storage import default_storage
from django.http import FileResponse

from training.models import Snapshot


def build_snapshot_download(snapshot: Snapshot) -> FileResponse:
    file_name = f"{snapshot.run.project.slug}-run-{snapshot.run.number}-step-{snapshot.step}.zip"
    return FileResponse(default_storage.open(snapshot.storage_name), as_attachment=True, filename=file_name)
