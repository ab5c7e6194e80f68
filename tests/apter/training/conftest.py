"""Fixtures for the trainer. These tests import torch inside functions, so that collecting them does not need it."""

import pytest

from tests.support.tiny_model import save_tiny_model


@pytest.fixture(scope="session")
def tiny_policy(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("policy"))
