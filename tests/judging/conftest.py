"""Fixtures for the judging app's tests."""

import pytest


@pytest.fixture
def judge_all_responses(admin, connection, run_queued_jobs):
    """Return a function that judges all responses from the page, and returns the finished job.

    Its `choice_key` names the judge, and defaults to the scripted model in fast mode.
    """

    def run_judging(choice_key=None):
        admin.post("judge", judge=choice_key or connection.id)
        return run_queued_jobs()

    return run_judging
