"""The role that cancelling and retrying a job need."""

import pytest
from django.core.exceptions import PermissionDenied

from workspace.actions.jobs import cancel_job, retry_job


@pytest.mark.parametrize("action", [cancel_job, retry_job])
def test_actor_needs_the_jobs_required_role(enqueue_test_job, annotator, action):
    with pytest.raises(PermissionDenied, match="expert role"):
        action(enqueue_test_job(), actor=annotator.user)
