"""Tests of the rate limits."""

import pytest

from apter.backends import open_model
from apter.backends.base import ModelSpec
from tests.support.judge_calls import build_numbered_items, run_judge


@pytest.mark.parametrize("limit", [{"calls_per_minute": 600}, {"tokens_per_minute": 30_000}])
def test_calls_are_spaced_by_the_rate_limit(server, limit):
    run_judge(open_model(ModelSpec("m", server.url, **limit)), items=build_numbered_items(6))

    assert server.times[-1] - server.times[0] >= 0.45
