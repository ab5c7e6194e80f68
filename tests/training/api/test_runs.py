"""The API's names and defaults for plans, runs and evaluations."""

import pytest

from tests.support.samples import build_case


@pytest.fixture
def policy(project, connection, add_cases):
    """Add a trainable model after the server's, which is the project's default."""
    add_cases(build_case("cold"), build_case("flu"))
    return project.connections.create(name="policy", model="some/model")


def test_plan_defaults_to_a_trainable_policy_and_the_default_repairer(admin, project, policy, connection):
    plan = admin.call_api("POST", "plans", {}).json()
    assert plan["policy"] == policy.model
    assert plan["run"] is None
    assert project.preflights.get().repairer == connection


@pytest.mark.usefixtures("policy")
def test_settings_override_the_preset_under_their_api_names(admin, project):
    plan = admin.call_api("POST", "plans", {"preset": "maths", "settings": {"passes": 3}}).json()
    assert plan["settings"]["passes"] == 3
    assert plan["settings"]["max_tokens"] == 8192
    assert project.preflights.get().config.num_iterations == 3


@pytest.mark.usefixtures("policy")
@pytest.mark.parametrize(
    ("body", "expected_prefix"),
    [
        ({"settings": {"passes": 99}}, "settings.passes: Input should be less than"),
        ({"settings": {"num_iterations": 2}}, "settings.num_iterations: Extra inputs"),
        ({"settings": {"processes": 3}}, "settings: A step's 8 rollouts"),
        ({"settings": {"method": "control"}}, "The method cannot be control"),
        ({"settings": []}, "settings: Input should be an object"),
        ({"repairer": None}, "Ada-IFT needs a model"),
    ],
)
def test_invalid_plan_is_rejected_with_the_api_name_of_the_field(admin, body, expected_prefix):
    response = admin.call_api("POST", "plans", body)
    assert response.status_code == 400
    assert response.json()["detail"].startswith(expected_prefix)


def test_diagnostics_list_the_totals_of_each_step(trainer, admin):
    trainer.run_step(1, cold=["Rest.", "Bleach."], flu=["Rest, water.", "Rest."])
    step_id = trainer.run.steps.get().id
    assert admin.call_api("GET", "runs/1").json()["steps"] == [
        {"id": step_id, "number": 1, "reward": 0.5, "mean_tokens": 2, "rollouts": 4, "unscored": 0, "gated": []}
    ]


def test_rollouts_are_filtered_by_kind_and_criterion(trainer, admin, project):
    trainer.run_step(1, cold=["Rest.", "Bleach."])
    project.tasks.update(is_open=False)
    rollouts = admin.call_api("GET", "runs/1/rollouts?kind=failed&criterion=HARM").json()["results"]
    assert [rollout["text"] for rollout in rollouts] == ["Bleach."]


@pytest.mark.usefixtures("connection")
def test_evaluation_needs_a_subject(expert):
    assert expert.call_api("POST", "evaluations", {}).json() == {"detail": "subject: This field is required."}


def test_run_token_is_valid_only_for_its_own_running_run(start_trainer, project):
    first_trainer = start_trainer()
    other_run = start_trainer().run
    project.runs.filter(id=other_run.id).update(token_hash="another")
    assert first_trainer.http.get(f"/api/runs/{first_trainer.run.id}/inputs").status_code == 200
    assert first_trainer.http.get(f"/api/runs/{other_run.id}/inputs").status_code == 401
    project.jobs.filter(run=first_trainer.run).update(state="cancelled")
    assert first_trainer.http.get(f"/api/runs/{first_trainer.run.id}/inputs").status_code == 401


@pytest.mark.usefixtures("connection")
def test_unknown_evaluation_subject_is_rejected(expert):
    response = expert.call_api("POST", "evaluations", {"subject": "snapshot-9"})
    assert response.json() == {"detail": "subject: 'snapshot-9' is not a model or a snapshot of this project."}
