"""Compressing a trace."""

import pytest

from apter.backends.base import build_user_messages
from apter.backends.scheduler import run_tasks
from apter.taxonomy.compression import compress_trace
from tests.support.scripted_server import build_completion


@pytest.mark.parametrize(
    ("reply", "expected_steps"),
    [("2-3", "ad"), ("1, 3, 4.", "bd"), ("None", "abcd"), ("Step 2 is wrong", "abcd"), ("1-4", "abcd")],
)
def test_only_the_listed_steps_are_dropped(server, model, reply, expected_steps):
    server.queued = [build_completion(reply)]
    [compressed] = run_tasks([compress_trace(model, build_user_messages("?"), "a\nb\n\nc\nd")], [model])
    assert compressed.split() == list(expected_steps)
