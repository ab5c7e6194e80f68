"""Tests of the trainer's status files."""

import pytest

from apter.errors import ApterError
from apter.training.protocol import TrainerStatus
from apter.training.status import StatusWriter, delete_trainer_status, read_trainer_status


def record_error(run_directory, error):
    with pytest.raises(type(error)), StatusWriter(run_directory).record_errors():
        raise error


def test_status_is_empty_without_a_file(tmp_path):
    assert read_trainer_status(tmp_path) == TrainerStatus()


def test_retry_message_can_be_set_and_cleared(tmp_path):
    writer = StatusWriter(tmp_path)

    writer.set_retry_message("Cannot reach the site.")
    assert read_trainer_status(tmp_path).retry_message == "Cannot reach the site."

    writer.set_retry_message("")
    assert read_trainer_status(tmp_path) == TrainerStatus()


@pytest.mark.parametrize(
    ("error", "expected_message"),
    [
        (ApterError("The rollouts were not scored."), "The rollouts were not scored."),
        (OSError(28, "No space left on device", "snapshot.zip"), "snapshot.zip: No space left on device"),
        (RuntimeError("CUDA out of memory.\nDetails follow."), "RuntimeError: CUDA out of memory."),
        (ApterError("Bad \0 \ud800"), "Bad ␀ ?"),
    ],
    ids=["expected error", "file error", "crash", "unstorable characters"],
)
def test_error_is_recorded_and_reraised(tmp_path, error, expected_message):
    record_error(tmp_path, error)

    assert read_trainer_status(tmp_path).error_message == expected_message


def test_expected_error_takes_precedence_over_crashes_of_other_ranks(tmp_path, monkeypatch):
    errors = [RuntimeError("Connection closed"), ApterError("The judge failed."), RuntimeError("Connection closed")]
    for rank, error in enumerate(errors):
        monkeypatch.setenv("RANK", str(rank))
        record_error(tmp_path, error)

    assert read_trainer_status(tmp_path).error_message == "The judge failed."


def test_missing_run_directory_does_not_mask_the_error(tmp_path):
    record_error(tmp_path / "missing", ApterError("The token is not set."))

    assert list(tmp_path.iterdir()) == []


def test_deleted_status_is_empty(tmp_path):
    record_error(tmp_path, ApterError("The judge failed."))

    delete_trainer_status(tmp_path)

    assert read_trainer_status(tmp_path) == TrainerStatus()
