"""Settings and fixtures for the whole suite. Fixtures that need the database are in tests/support/fixtures.py."""

import gc

import pytest
from hypothesis import settings

from apter.backends import open_model
from apter.backends.base import ModelSpec
from tests.support.scripted_server import ScriptedServer

pytest_plugins = ["tests.support.fixtures", "tests.support.site", "tests.support.strict_templates"]

# As in the `apter` command. With torch and transformers loaded, full collections are slow.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def server(monkeypatch):
    """Serve scripted model replies on a local port. Retries have no delay."""
    monkeypatch.setattr("apter.backends.server.transport.RETRY_DELAYS_SECONDS", (0, 0, 0))
    scripted_server = ScriptedServer()
    yield scripted_server
    scripted_server.stop()


@pytest.fixture
def model(server):
    """Open a model client for `server`."""
    return open_model(ModelSpec("scripted", server.url, "sk-very-secret"))
