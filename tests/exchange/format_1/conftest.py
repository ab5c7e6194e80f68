"""Fixtures that put the first release's site into the test database."""

from datetime import datetime

import httpx2
import pytest
from django.utils import timezone

from tests.support.format_1 import MODEL_HOST, read_api_recording, restore_fixture
from workspace.models import Project


@pytest.fixture(autouse=True)
def data_directory(settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    settings.MEDIA_ROOT = settings.DATA_DIR / "files"
    settings.INTERNAL_MODEL_HOSTS = [MODEL_HOST]
    return settings.DATA_DIR


@pytest.fixture
def clinic(db, data_directory):
    """Restore the release's backup, and return its main project."""
    restore_fixture("backup.zip")
    return Project.objects.get(slug="clinic")


@pytest.fixture
def recording_time(monkeypatch):
    """Stop the clock at the time of the recorded API responses, so that no lease or invitation has expired since."""
    recorded_at = datetime.fromisoformat(read_api_recording()["recorded_at"])
    monkeypatch.setattr(timezone, "now", lambda: recorded_at)


@pytest.fixture
def routed_server(server, monkeypatch):
    """Send the requests for the stored model host to the scripted server. That host is part of every cache key."""
    handle_request = httpx2.HTTPTransport.handle_request

    def route_request(transport, request):
        if request.url.host == MODEL_HOST:
            request.url = request.url.copy_with(host="127.0.0.1", port=server.server_port)
        return handle_request(transport, request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", route_request)
    return server
