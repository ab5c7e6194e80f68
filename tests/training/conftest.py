"""Fixtures that the training app's tests share."""

import pytest


@pytest.fixture
def trainer(start_trainer):
    """Launch a rubric RL run, which makes no repairs, and return its trainer."""
    return start_trainer(method="rl")
