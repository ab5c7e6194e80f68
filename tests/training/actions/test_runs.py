"""Launching, pausing and manually starting runs."""

from tests.support.samples import build_case


def test_run_uses_only_calibrated_rubrics_of_the_train_split(trainer):
    assert [query.id for query in trainer.get_inputs().queries] == ["cold", "flu"]


def test_run_keeps_its_rubric_versions_when_a_rubric_changes(trainer, add_cases):
    add_cases(build_case(rubric=[{"text": "Recommends tea."}], responses=[]))
    assert trainer.run_step(1, cold=["Rest.", "Tea."]) == [0.75, 0]


def test_pause_request_reaches_the_trainer_with_its_next_step(trainer, admin):
    admin.post("pause-run", 1)
    trainer.run_step(1, cold=["Rest.", "No."])
    assert trainer.reward.step_response.should_pause


def test_manually_started_run_finishes_with_its_last_snapshot(start_trainer, project, admin, tmp_path):
    trainer = start_trainer(steps=1)
    project.jobs.filter(run=trainer.run).update(state="queued")
    token = admin.post("start-run-manually", 1).context["token"]
    trainer.http.defaults["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    trainer.run_step(1, cold=["Rest.", "No."])
    archive_path = tmp_path / "weights"
    archive_path.write_bytes(b"zip")
    trainer.upload_snapshot(1, archive_path)
    job = project.runs.get().job
    assert job.state == "done"
    assert job.completed_count == 1
