"""Recording steps and their failure statistics."""

import pytest

from apter.errors import ApterError
from training.models import FailureStatisticsCache


def test_failures_accumulate_by_criterion(trainer):
    trainer.run_step(1, cold=["Rest.", "Bleach."], flu=["Rest, water.", "Rest."])
    trainer.run_step(2, cold=["Rest now.", "Rest now."], flu=["Rest up.", "Just rest."])
    assert trainer.get_failure_table() == {"WATER": (7, 8, "persistent"), "REST": (1, 8, ""), "HARM": (1, 8, "")}


def test_rubric_rl_does_not_repair_a_persistent_criterion(trainer):
    for step_number in (1, 2):
        trainer.run_step(step_number, cold=["Rest.", "Rest now."], flu=["Rest.", "Rest now."])
    assert trainer.get_failure_table()["WATER"].state == "persistent"
    assert not trainer.reward.step_response.has_sft_samples


def test_recorded_batch_is_deleted(trainer):
    trainer.run_step(1, cold=["Rest.", "Water."])
    assert not trainer.run.batches.exists()


def test_steps_repeated_after_a_resume_count_once(trainer):
    for step_number in (1, 2, 3, 2):
        trainer.run_step(step_number, cold=["Rest.", "Water."])
    rest_failures = trainer.get_failure_table()["REST"]
    assert trainer.run.steps.count() == 2
    assert rest_failures.failed_count == 2
    assert rest_failures.rollout_count == 4


def test_step_beyond_the_configured_count_is_rejected(trainer):
    with pytest.raises(ApterError, match="steps 1 to 8"):
        trainer.run_step(9, cold=["Rest."])


def test_rebuilt_statistics_equal_the_incrementally_updated_ones(start_trainer):
    trainer = start_trainer(method="rl", steps=3000)
    for step_number in range(1, 16):
        trainer.run_step(step_number, cold=[f"Rest {step_number}.", f"Sleep {step_number}."])
    incremental_json = FailureStatisticsCache.objects.get().statistics_json
    FailureStatisticsCache.objects.all().delete()
    rest_failures = trainer.get_failure_table()["REST"]
    assert rest_failures.failed_count == 15
    assert rest_failures.rollout_count == 30
    assert FailureStatisticsCache.objects.get().statistics_json == incremental_json
