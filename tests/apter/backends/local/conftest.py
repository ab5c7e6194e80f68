"""Fixtures for local models. These tests import torch inside functions, so that collecting them does not need it."""

import pytest

from apter import presets


@pytest.fixture(scope="module")
def fp32_model():
    """A small real chat model, in fp32 so that results are reproducible to four decimals."""
    import torch

    from apter.backends.local.loading import load_model

    return load_model(presets.POLICY, torch.float32)
