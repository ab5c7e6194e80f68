"""Importing a project archive."""

import io
import zipfile

import pytest
from django.core.files.storage import default_storage

from apter.errors import InvalidInputError
from exchange.actions.archives import import_project_archive
from exchange.archives.tables import get_project_lookups
from judging.actions.judges import create_combined_judge
from tests.support.archives import build_project_archive, copy_archive
from tests.support.exports import export_project_cases
from tests.support.review_queue import review_query
from training.actions.failure_statistics import load_failure_statistics
from training.models import Snapshot
from workspace.models import Job, Project


@pytest.fixture
def archive(project, object_ids, admin, expert):
    """Archive a project that has an object of every kind, an API key, a review and a combined judge."""
    project.connections.update(api_key="sk-secret")
    review_query(expert, project.queries.get(key="flu"), "unmet", "met", "unmet")
    create_combined_judge(project, list(project.judges.all()), "both", actor=admin.user)
    return build_project_archive(project)


@pytest.fixture
def copy(archive, admin):
    return import_project_archive(archive, "Copy", actor=admin.user)


def count_rows_by_model(project):
    lookups = get_project_lookups()
    return {model.__name__: model.objects.filter(**{lookups[model]: project.id}).count() for model in lookups}


def test_an_archive_has_no_api_key(archive):
    with zipfile.ZipFile(archive) as zip_file:
        assert [path for path in zip_file.namelist() if b"sk-secret" in zip_file.read(path)] == []


def test_the_copy_has_the_same_rows_and_cases(project, copy):
    expected_counts = count_rows_by_model(project)
    # The audit trail also records the copy's creation and its import.
    expected_counts["AuditEntry"] += 2
    assert count_rows_by_model(copy) == expected_counts
    assert export_project_cases(copy) == export_project_cases(project)


def test_the_copy_has_its_own_judges_and_snapshot_files(copy):
    assert {member.project for member in copy.judges.get(name="both").members} == {copy}
    with default_storage.open(Snapshot.objects.get(run__project=copy).storage_name) as file:
        assert file.read() == b"zip"


def test_the_copy_has_no_active_jobs(copy):
    assert not copy.jobs.filter(state__in=Job.ACTIVE).exists()


def test_the_pages_of_the_copy_open(copy, admin):
    for path in ("", "dashboard/", "runs/1/", "defects/", "agreement/", "framework/releases/", "taxonomy/"):
        assert admin.client.get(f"/p/copy/{path}").status_code == 200, path


def test_the_failure_statistics_of_a_copied_run_refer_to_its_own_rubrics(start_trainer, project, admin):
    trainer = start_trainer()
    trainer.run_step(1, cold=["Rest.", "Water."], flu=["No.", "No."])
    run = import_project_archive(build_project_archive(project), "Copy", actor=admin.user).runs.get()

    statistics = load_failure_statistics(run).by_criterion["REST"]
    observed_ids = {observation.rubric_id for observation in statistics.recent_observations}
    assert observed_ids == set(run.run_rubrics.values_list("rubric", flat=True))
    assert statistics.heatmap_cells == load_failure_statistics(trainer.run).by_criterion["REST"].heatmap_cells


def test_a_truncated_archive_creates_no_project(archive, admin):
    with pytest.raises(InvalidInputError, match="not a complete project archive"):
        import_project_archive(io.BytesIO(archive.getvalue()[:-50]), "Copy", actor=admin.user)
    assert Project.objects.count() == 1


def test_a_reference_to_a_missing_row_creates_no_project(archive, admin):
    damaged_archive = copy_archive(archive, replaced_files={"tables/rubrics.query.jsonl": ""})
    with pytest.raises(InvalidInputError, match="query_id refers to the missing row"):
        import_project_archive(damaged_archive, "Copy", actor=admin.user)
    assert Project.objects.count() == 1
