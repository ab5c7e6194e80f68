"""Which rollouts are stored, and which reach the reviewers."""

import pytest

from judging.selectors.statistics import compute_failure_rates
from tests.support.review_queue import fetch_assigned_reviews, submit_review
from training.models import StoredRollout


def test_stored_rollouts_do_not_bias_the_failure_rates_of_other_responses(project, trainer):
    rates_before = compute_failure_rates(project)
    trainer.run_step(1, cold=["Bleach.", "Nothing."])
    assert compute_failure_rates(project) == rates_before


def test_rollouts_of_a_replaced_step_are_deleted(trainer, project):
    for step_number in (1, 2, 3, 2):
        trainer.run_step(step_number, cold=["Rest.", "Water."])
    trainer.run_step(2, cold=["Rest up.", "Water now."])
    trainer.run_step(2, cold=["Rest.", "Water."])
    texts = project.queries.get(key="cold").responses.values_list("text", flat=True)
    assert set(texts) == {"Rest.", "Water."}


def test_long_run_counts_every_rollout_but_stores_few(start_trainer):
    trainer = start_trainer(method="rl", steps=3000)
    for step_number in range(1, 16):
        trainer.run_step(step_number, cold=[f"Rest {step_number}.", f"Sleep {step_number}."])
    assert trainer.get_failure_table()["WATER"] == (30, 30, "persistent")
    assert StoredRollout.objects.filter(kind="failed").count() == 4
    assert StoredRollout.objects.filter(kind="random").count() == 1


@pytest.fixture
def run_with_reward_jump(trainer):
    trainer.run_step(1, cold=["Sleep.", "Doze."])
    trainer.run_step(2, cold=["Rest.", "Rest, please."])


def complete_next_review(annotator):
    """Submit the next assigned review, confirm it if the verdicts are then revealed, and return its stream."""
    review = fetch_assigned_reviews(annotator)[0]
    for _ in range(2):
        submit_review(annotator, review, "unmet", "unmet", "unmet")
    return review.task.stream


@pytest.mark.usefixtures("run_with_reward_jump")
def test_random_rollouts_are_hidden_until_their_blind_check(annotator):
    rows = annotator.get("run-rollouts", 1).context["rows"]
    assert [row.rollout.kind for row in rows] == ["jump"]


@pytest.mark.usefixtures("run_with_reward_jump")
def test_random_rollouts_get_blind_checks_that_measure_the_gap(annotator):
    streams = [complete_next_review(annotator) for _ in range(3)]
    phase_gaps = annotator.get("dashboard").context["phase_gaps"]
    assert streams == ["audit", "audit", "hunt"]
    assert sum(phase.label_count for phase in phase_gaps) == 2


@pytest.mark.usefixtures("run_with_reward_jump")
def test_the_interval_of_the_gap_from_one_label_spans_only_the_possible_values(annotator):
    complete_next_review(annotator)
    [phase] = annotator.get("dashboard").context["phase_gaps"]
    assert phase.gap.low == -1
    assert phase.gap.high == 1
