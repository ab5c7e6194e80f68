"""A training run whose reward is the error taxonomy."""

import pytest

from apter import presets
from tests.support.pages import get_page_text
from tests.support.review_queue import fetch_assigned_reviews
from tests.support.trainer import FakeTrainer


@pytest.mark.model
def test_run_is_rewarded_without_gold_answers_and_counts_modes(
    mined_modes, project, admin, add_cases, connection, run_queued_jobs
):
    add_cases({"id": "open", "prompt": "Why?"})
    admin.post("taxonomy-version", 1, approve="")
    policy = project.connections.create(name="policy", model=presets.POLICY)
    settings = {
        "method": "rl",
        "reward": "taxonomy",
        "length_penalty": 0.5,
        "max_completion_length": 10,
        "algorithm": "dapo",
    }
    preflight_page = admin.post("launch", policy=policy.id, judge=connection.id, **settings)
    run_queued_jobs()
    admin.client.post(preflight_page.request["PATH_INFO"])
    trainer = FakeTrainer(project.runs.get(), run_queued_jobs)

    rewards = trainer.run_step(1, open=["Units say so.", "Because.", "", "Units again."])

    assert rewards == [-0.1, 0.9, -0.1, -0.1]
    units_id = mined_modes["units"].id
    failure_table = trainer.get_failure_table()
    assert failure_table[units_id][:2] == (2, 4)
    assert failure_table["NO-ANSWER"][:2] == (1, 4)
    assert "Slips on units." in get_page_text(admin.get("dashboard"))
    assert "Units" in get_page_text(admin.get("run-rollouts", 1, criterion=units_id))
    assert fetch_assigned_reviews(admin)[0].task.response.rollout
