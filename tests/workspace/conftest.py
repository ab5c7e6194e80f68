"""Fixtures for the tests of the workspace app."""

import pytest

from workspace.jobs.queue import enqueue_job
from workspace.jobs.registry import JOB_KINDS, JobKind
from workspace.models import Role, User


@pytest.fixture
def site_admin(admin):
    User.objects.filter(id=admin.user.id).update(is_superuser=True)
    return admin


@pytest.fixture
def enqueue_test_job(project, monkeypatch):
    """Return a function that queues a listed job, which calls `handler` with `payload`."""

    def enqueue_handler(handler=lambda context: "Done.", **payload):
        monkeypatch.setitem(JOB_KINDS, "test", JobKind(handler, "default", Role.EXPERT))
        return enqueue_job(project, "test", payload, actor=None, title="A test")

    return enqueue_handler
