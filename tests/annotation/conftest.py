"""Fixtures for the annotation app's tests."""

import pytest

from tests.support.samples import build_case
from workspace.models import Role


@pytest.fixture
def query(add_cases):
    """A query with the items rest, water and bleach. The judge finds only the first one met."""
    return add_cases(build_case())


@pytest.fixture
def second_annotator(make_member):
    return make_member("second", Role.ANNOTATOR)
