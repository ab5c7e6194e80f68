"""Scoring the batches of our own trainer."""

import pytest

from annotation.actions.defects import open_defect
from apter.errors import ApterError
from tests.support.pages import get_page_text
from tests.support.samples import build_case
from tests.support.scripted_server import build_completion, build_error_response

UNREADABLE_REPLY = build_completion("Hm", top_probabilities={"Hm": 1})


def test_rewards_are_rubric_scores(trainer):
    rewards = trainer.run_step(1, cold=["Rest.", "Bleach."], flu=["Rest, water.", "Rest."])
    assert rewards == [0.75, -0.5, 1, 0.75]


def test_final_answer_reward_calls_no_judge(start_trainer, add_cases, server):
    add_cases(*(build_case(key, reference="12", responses=[]) for key in ("cold", "flu")))
    trainer = start_trainer(method="rl", reward="answer")
    assert trainer.run_step(1, cold=["It is 12.", "Rest."]) == [1, 0]
    assert server.requests == []
    assert trainer.get_failure_table() == {}


def test_unscored_rollout_is_neither_a_reward_nor_a_failure(trainer, server, project):
    server.queued = [UNREADABLE_REPLY] * 3
    project.connections.update(concurrency=1)
    assert trainer.run_step(1, cold=["First.", "Rest."]) == [None, 0.75]
    assert trainer.run.steps.get().unscored_count == 1
    assert trainer.get_failure_table()["REST"] == (0, 1, "")


@pytest.mark.parametrize(
    ("reply", "message"),
    [(build_error_response(401, "Expired"), "Expired"), (UNREADABLE_REPLY, "neither yes nor no")],
)
def test_run_pauses_if_the_judge_scores_nothing(trainer, project, server, reply, message):
    server.script = lambda body: reply
    with pytest.raises(ApterError, match=message):
        trainer.run_step(1, cold=["Rest.", "Water."])
    assert not trainer.run.steps.exists()
    assert message in project.runs.get().pause_reason


def test_unscorable_step_pauses_the_run_only_once(trainer, server):
    server.script = lambda body: UNREADABLE_REPLY
    with pytest.raises(ApterError):
        trainer.run_step(1, cold=["Rest.", "Water."])
    assert trainer.run_step(1, cold=["Rest now.", "Water."]) == [None, None]


def test_query_outside_the_run_is_rejected(trainer):
    with pytest.raises(ApterError, match="Query b is not part of this run"):
        trainer.run_step(1, b=["Rest."])


@pytest.fixture
def trainer_with_defect(trainer, project):
    """Run one step, and then open a defect on the WATER item of the query `cold`."""
    trainer.run_step(1, cold=["Rest.", "Rest now."], flu=["Water.", "Water now."])
    query = project.queries.get(key="cold")
    item_version = query.rubric.items.get(criterion="WATER").item_version
    open_defect(query.responses.first(), query.rubric, item_version, "No.", "x")
    return trainer


def test_failures_on_a_defective_item_no_longer_count(trainer_with_defect):
    assert trainer_with_defect.get_failure_table()["WATER"] == (0, 2, "")


def test_defect_excludes_its_query_from_the_next_step(trainer_with_defect, admin):
    rewards = trainer_with_defect.run_step(2, cold=["Rest.", "Water."], flu=["Rest.", "Water."])
    assert rewards == [None, None, 0.75, 0.25]
    assert trainer_with_defect.reward.step_response.excluded_query_ids == ["cold"]
    assert "Excluded from step 2" in get_page_text(admin.get("run", 1))
