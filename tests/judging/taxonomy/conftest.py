"""Fixtures that give the project a mined taxonomy."""

import pytest

from tests.support.judging import MINING_FORM_DATA
from tests.support.samples import build_trace_cases


@pytest.fixture
def mined_modes(project, connection, add_cases, expert, run_queued_jobs, monkeypatch):
    """Mine version 1 from the sample traces, and return its modes by the last word of their descriptions."""
    monkeypatch.setattr("apter.taxonomy.mining.HOLDOUT_FRACTION", 0.6)
    add_cases(*build_trace_cases())
    expert.post("mine", miner=connection.id, use_holdout="on", **MINING_FORM_DATA)
    assert run_queued_jobs().state == "done"
    return {mode.description.split()[-1].strip("."): mode for mode in project.taxonomies.get().content.modes}


@pytest.fixture
def classified_modes(mined_modes, expert, connection, run_queued_jobs):
    """Return `mined_modes` after all responses have been classified with them."""
    expert.post("classify", judge=connection.id)
    assert run_queued_jobs().state == "done"
    return mined_modes
