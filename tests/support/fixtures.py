"""Fixtures for tests that use the database: a project, its members and its jobs."""

from functools import partial

import pytest

from criteria.actions.importing import import_criteria
from criteria.actions.releases import publish_release
from exchange.actions.imports import import_cases
from tests.support.member_client import MemberClient
from tests.support.project_objects import create_project_objects
from tests.support.samples import FRAMEWORK, build_case, build_case_file
from tests.support.trainer import FakeTrainer, launch_unchecked_run
from workspace.actions.projects import create_project
from workspace.jobs.worker import Worker
from workspace.models import Job, Role


@pytest.fixture
def run_queued_jobs(db):
    """Return a function that runs all queued jobs, except training runs, and returns the latest listed job."""

    def run_jobs():
        worker = Worker(["default", "models"])
        while job := Job.objects.filter(state=Job.State.QUEUED, queue__in=worker.slot_counts).first():
            worker.drain_queue(job.queue)
        return Job.objects.exclude(title="").order_by("id").last()

    return run_jobs


@pytest.fixture
def project(run_queued_jobs):
    """Create the project "Clinic", with the sample framework published as release 1."""
    new_project = create_project("Clinic", actor=None)
    import_criteria(new_project, FRAMEWORK, "a sample", actor=None)
    publish_release(new_project, actor=None)
    run_queued_jobs()
    return new_project


@pytest.fixture
def connection(project, server):
    """Connect `project` to the scripted model server."""
    return project.connections.create(name="scripted", model="scripted", base_url=server.url)


@pytest.fixture
def add_cases(project):
    """Return a function that imports its arguments as cases into `project`, and returns the first one's query."""

    def import_into_project(*cases):
        import_cases(project, build_case_file(*cases), "cases.jsonl", actor=None)
        return project.queries.get(key=cases[0]["id"])

    return import_into_project


@pytest.fixture
def make_member(project):
    """Return a function of a username and a role that creates a signed-in `MemberClient` for `project`."""
    return partial(MemberClient, project)


@pytest.fixture
def admin(make_member):
    return make_member("admin", Role.ADMIN)


@pytest.fixture
def expert(make_member):
    return make_member("expert", Role.EXPERT)


@pytest.fixture
def annotator(make_member):
    return make_member("annotator", Role.ANNOTATOR)


@pytest.fixture
def start_trainer(project, connection, add_cases, admin, run_queued_jobs, monkeypatch):
    """Return a function that launches a run on the queries `cold` and `flu`, and returns its `FakeTrainer`.

    The project also has a test query and a query with a draft rubric, which the run must exclude.
    """
    monkeypatch.setattr("apter.training.client.POLL_SECONDS", 0)
    add_cases(
        build_case("cold", responses=[]),
        build_case("flu", responses=[]),
        build_case("a", split="test"),
        build_case("b", status="draft"),
    )

    def launch_trainer(**run_settings):
        run = launch_unchecked_run(project, connection, admin.user, **run_settings)
        return FakeTrainer(run, run_queued_jobs)

    return launch_trainer


@pytest.fixture
def object_ids(project, connection, add_cases, admin):
    """Create one object of every kind in `project`, and return their URL arguments by kind."""
    return create_project_objects(project, connection, add_cases, admin)
