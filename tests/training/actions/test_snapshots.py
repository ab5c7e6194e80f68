"""Uploading snapshots in parts."""

import pytest

from apter.errors import InvalidInputError
from training.actions.snapshots import receive_snapshot_part


def test_snapshot_is_assembled_from_parts_and_ignores_a_repeated_last_part(trainer, admin, tmp_path, monkeypatch):
    monkeypatch.setattr("apter.training.client.UPLOAD_PART_BYTES", 4)
    archive_path = tmp_path / "a.zip"
    archive_path.write_bytes(b"0123456789")
    trainer.upload_snapshot(3, archive_path)
    trainer._send_request("PUT", "steps/3/snapshot/8-of-10", content=b"89")
    assert admin.get("snapshot", trainer.run.snapshots.get().id).getvalue() == b"0123456789"


def test_last_part_is_rejected_if_an_earlier_one_is_missing(trainer):
    with pytest.raises(InvalidInputError, match="at offset 0 is missing"):
        receive_snapshot_part(trainer.run, step_number=3, offset=8, size_bytes=10, content=b"89")
