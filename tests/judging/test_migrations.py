from importlib import import_module
from inspect import signature

import pytest

from judging.taxonomy.actions.mining import MiningConfig
from workspace.jobs.registry import JOB_KINDS

RELEASED_PAYLOAD_KEYS = {
    "judging.sample": ["connection", "per_query", "max_tokens", "temperature", "split", "only_with_rubric"],
    "judging.judge": ["judge", "model"],
    "judging.retry": ["judge"],
    "judging.adopt": ["judge"],
    "judging.try": ["trial"],
    "judging.classify": ["judge", "only_labelled"],
    "judging.propose": ["connection", "mode"],
    "annotation.mine": ["miner", "most", "hold_back", "afresh", "policy", "per_query", "max_tokens"],
}


@pytest.mark.parametrize(("kind", "released_keys"), RELEASED_PAYLOAD_KEYS.items())
def test_released_payload_is_migrated_to_the_handlers_parameters(kind, released_keys):
    job = {"kind": kind, "payload": dict.fromkeys(released_keys, 1)}

    for operation in import_module("judging.migrations.0004_stored_values").Migration.operations:
        if operation.is_match(job):
            operation.update(job)

    receiver = MiningConfig if kind == "annotation.mine" else JOB_KINDS[kind].handler
    assert set(job["payload"]) == set(signature(receiver).parameters) - {"context"}
