"""Erasing a query, and deleting a project."""

import zipfile
from importlib.resources import files

import pytest
from django.core.files.storage import default_storage

from annotation.actions.few_shot import create_few_shot_judge
from apter.training.status import StatusWriter
from exchange.actions import erasure
from exchange.actions.archives import import_project_archive
from exchange.archives.tables import get_project_lookups
from judging.models import JudgeCallLog
from tests.support.archives import build_backup, build_project_archive
from tests.support.pages import get_page_text
from tests.support.review_queue import review_query
from tests.support.samples import RUBRIC, build_case
from tests.support.trainer import FakeTrainer, launch_unchecked_run
from training.actions.trainer_process import LOG_FILE_NAME
from training.models import Snapshot
from workspace.models import AuditEntry, Project


def find_tables_containing(word):
    """Return the model names of the tables that contain the lower-case bytes `word`, in any letter case."""
    with zipfile.ZipFile(build_backup()) as zip_file:
        return {path.split(".")[1] for path in zip_file.namelist() if word in zip_file.read(path).lower()}


def count_rows_by_model(project):
    lookups = get_project_lookups(include_excluded=True)
    return {model: model.objects.filter(**{lookup: project.id}).count() for model, lookup in lookups.items()}


@pytest.fixture
def widely_copied_query(project, add_cases, admin, connection, run_queued_jobs):
    """Return a query about Zanzibar that has been judged, reviewed, mined, trained on and regenerated."""
    rubric = [RUBRIC[0], RUBRIC[1] | {"text": "Gives Zanzibar water."}, RUBRIC[2]]
    case = build_case("zanzibar", text='Zanzibar’s "rest".', rubric=rubric, reference="Zanzibar rests.")
    query = add_cases(case, build_case(), build_case("flu"))
    admin.post("judge", judge=connection.id)
    run_queued_jobs()
    review_query(admin, query, "unmet", "met", "unmet")
    few_shot_judge = create_few_shot_judge(project.judges.get(name="scripted"))
    admin.post("judge", judge=f"judge-{few_shot_judge.id}")
    admin.post("mine", miner=connection.id, max_traces=9, per_query=1, max_tokens=9)
    run_queued_jobs()
    run = launch_unchecked_run(project, connection, admin.user, consecutive_windows=1)
    FakeTrainer(run, run_queued_jobs).run_step(1, zanzibar=["Zanzibar."] * 2, flu=["No."] * 2)
    admin.post("preview-rubric", query.rubric_id, text="Zanzibar", judge=connection.id)
    review_query(admin, query, "met", {"note": "Zanzibar is wrong.", "propose": "on"}, "unmet")
    admin.post("decide-rubric", query.id, seen=query.rubric_id, note="Again.")
    run_queued_jobs()
    admin.post("cancel-job", run.job_id)
    return query


def test_erasing_a_query_leaves_its_text_in_no_table(project, widely_copied_query, admin):
    copies = {"judgecalllog", "judge", "proposal", "job", "auditentry", "stage", "failedrollout", "taxonomy"}
    assert find_tables_containing(b"zanzibar") >= copies

    response = admin.post("erase-query", widely_copied_query.id)

    # Only the text of the mined mode remains, and the admin is told to check it.
    assert find_tables_containing(b"zanzibar") == {"taxonomy", "reservedid"}
    assert "mined from it: M-001" in get_page_text(response)
    assert project.queries.count() == 2
    for page in ("dashboard", "runs", "responses", "proposals", "taxonomy", "agreement", "defects"):
        assert admin.get(page).status_code == 200, page


def test_erasing_is_refused_while_a_job_is_active(add_cases, admin, connection):
    query = add_cases(build_case())
    admin.post("judge", judge=connection.id)
    assert "A job is in progress" in get_page_text(admin.post("erase-query", query.id))


def test_erasing_deletes_the_jobs_whose_payload_names_the_query(project, add_cases, admin, run_queued_jobs):
    query = add_cases(build_case())
    review_query(admin, query, "met", {"note": "Irrelevant.", "remove": "on"}, "unmet")
    job = run_queued_jobs()
    assert job.kind == "annotation.settle"
    admin.post("erase-query", query.id)
    assert not project.jobs.filter(id=job.id).exists()


def test_erasing_removes_feedback_from_the_prompts_of_other_queries(project, add_cases, admin):
    query = add_cases(build_case())
    other_query = add_cases(build_case("flu"))
    note = "Zanzibar is on dialysis."
    query.holds.create(rubric=query.rubric, note=note, released=True)
    generation = project.generations.create(
        connection_ids_by_role={}, config={}, reviewer_feedback={"REST": [note, "Another."]}
    )
    generation.tasks.create(query=other_query).stages.create(prompt=f"Mind: {note}", input_tokens=1, output_tokens=1)
    admin.post("erase-query", query.id)
    assert find_tables_containing(b"zanzibar") == set()


def test_erasing_deletes_the_trainers_log_and_status_files(project, add_cases, admin, connection):
    query = add_cases(build_case(), build_case("flu"))
    run = launch_unchecked_run(project, connection, admin.user)
    project.jobs.update(state="cancelled")
    run.checkpoint_directory.mkdir(parents=True, exist_ok=True)
    (run.checkpoint_directory / LOG_FILE_NAME).write_text(query.text)
    StatusWriter(run.checkpoint_directory).set_retry_message(query.text)

    admin.post("erase-query", query.id)

    assert list(run.checkpoint_directory.iterdir()) == []


def test_erasing_a_short_query_keeps_the_call_logs_of_others(add_cases, admin, connection, run_queued_jobs):
    query = add_cases(build_case("short", prompt="no"), build_case("flu"))
    admin.post("judge", judge=connection.id)
    run_queued_jobs()
    admin.post("erase-query", query.id)
    assert JudgeCallLog.objects.count() == 1


@pytest.mark.parametrize(
    ("template_name", "prefix"),
    [
        ("judge_fast.jinja", erasure.QUERY_PREFIXES[0]),
        ("judge_list.jinja", erasure.QUERY_PREFIXES[0]),
        ("compressor.jinja", erasure.QUERY_PREFIXES[1]),
        ("miner.jinja", erasure.QUERY_PREFIXES[1]),
        ("guidance.jinja", erasure.EXAMPLE_PREFIX),
        ("guidance.jinja", erasure.NOTE_PREFIX),
    ],
)
def test_the_prompt_templates_have_the_prefixes_that_erasure_searches_for(template_name, prefix):
    assert prefix + "{{" in (files("apter.prompts") / template_name).read_text()


def test_deleting_a_project_needs_its_name(project, admin):
    response = admin.post("delete-project", name="clinic?")
    assert "not the project's name" in get_page_text(response)
    assert list(Project.objects.all()) == [project]


def test_deleting_a_project_leaves_other_projects_complete(project, object_ids, admin):
    copy = import_project_archive(build_project_archive(project), "Copy", actor=admin.user)
    project.jobs.update(state="cancelled")
    copy_counts = count_rows_by_model(copy)

    admin.post("delete-project", name="Clinic")

    assert list(Project.objects.all()) == [copy]
    assert count_rows_by_model(copy) == copy_counts
    # The site's own audit trail records the deletion.
    expected_counts = copy_counts | {AuditEntry: copy_counts[AuditEntry] + 1}
    assert {model: model.objects.count() for model in copy_counts} == expected_counts


def test_deleting_a_project_removes_its_files(project, object_ids, admin, django_capture_on_commit_callbacks):
    snapshot_name = Snapshot.objects.get().storage_name
    checkpoint_directory = project.runs.first().checkpoint_directory
    checkpoint_directory.mkdir(parents=True, exist_ok=True)
    project.jobs.update(state="cancelled")

    with django_capture_on_commit_callbacks(execute=True):
        admin.post("delete-project", name="Clinic")

    assert not checkpoint_directory.exists()
    assert not default_storage.exists(snapshot_name)
