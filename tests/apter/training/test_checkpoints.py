"""Tests of the selection of a checkpoint to resume from."""

import pytest

pytestmark = pytest.mark.model


def test_latest_checkpoint_with_the_released_marker_is_selected(tmp_path):
    from apter.training.checkpoints import CheckpointManager

    for global_step in (9, 10, 11):
        (tmp_path / f"checkpoint-{global_step}").mkdir()
    (tmp_path / "checkpoint-9" / "whole").touch()
    (tmp_path / "checkpoint-10" / "whole").touch()

    assert CheckpointManager(tmp_path).find_latest() == str(tmp_path / "checkpoint-10")
