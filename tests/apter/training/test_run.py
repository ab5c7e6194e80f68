"""Tests of whole runs, with the real trainer and a tiny model."""

from unittest.mock import patch

import pytest

from apter.backends.base import Request, build_user_messages
from apter.training.protocol import StepResponse
from tests.support.fake_run_client import SFT_ANSWER, FakeRunClient

pytestmark = pytest.mark.model

SFT_RESPONSE = StepResponse(has_sft_samples=True)


def run_trainer(client, run_directory):
    from apter.training.run import train_policy

    train_policy(client, client.get_inputs(), run_directory)


def generate_answer(model_directory, prompt):
    from apter.backends.local.generation import generate_batch
    from apter.backends.local.loading import load_model

    request = Request(build_user_messages(prompt), 8)
    [reply] = generate_batch(load_model(str(model_directory)), [request], is_cancelled=lambda index: False)
    return reply


def load_tensors(path):
    from safetensors.torch import load_file

    return load_file(path)


@pytest.fixture(scope="module", params=[{"method": "sft"}, {"method": "ada_ift", "num_iterations": 2}])
def finished_sft_client(request, tiny_policy, tmp_path_factory):
    """The client of a finished run of two steps, whose last step had SFT samples."""
    settings = {"steps": 2, "sft_epochs": 40, "sft_learning_rate": 0.01} | request.param
    client = FakeRunClient(tiny_policy, step_responses={2: SFT_RESPONSE}, **settings)
    run_trainer(client, tmp_path_factory.mktemp("run"))
    return client


def test_each_step_is_reported_once(finished_sft_client):
    assert finished_sft_client.reported_steps == [1, 2]


def test_sft_teaches_the_answer_and_the_end_of_turn(finished_sft_client):
    reply = generate_answer(finished_sft_client.snapshot_directories[2], "rest")

    assert reply.text == SFT_ANSWER
    assert reply.is_truncated is False


@pytest.mark.parametrize("expected_text", ["Judge: a judge", "Seed: 0", "trl 1.21", '"max_tokens":6'])
def test_model_card_records_the_provenance(finished_sft_client, expected_text):
    assert expected_text in (finished_sft_client.snapshot_directories[2] / "README.md").read_text()


def test_full_fine_tuning_changes_every_tensor(tiny_policy, tmp_path):
    client = FakeRunClient(tiny_policy, lora_rank=0, learning_rate=1e-6, sft_learning_rate=1e-6)

    run_trainer(client, tmp_path)

    original_tensors = load_tensors(f"{tiny_policy}/model.safetensors")
    trained_tensors = load_tensors(client.snapshot_directories[1] / "model.safetensors")
    assert [name for name, tensor in original_tensors.items() if (tensor == trained_tensors[name]).all()] == []


def test_resumed_run_matches_an_uninterrupted_run(tiny_policy, tmp_path):
    settings = {"steps": 4, "num_iterations": 2, "snapshot_interval": 3}
    uninterrupted_client = FakeRunClient(tiny_policy, step_responses={1: SFT_RESPONSE}, **settings)
    run_trainer(uninterrupted_client, tmp_path / "uninterrupted")
    step_responses = {1: SFT_RESPONSE, 2: StepResponse(should_pause=True)}
    paused_client = FakeRunClient(tiny_policy, step_responses=step_responses, **settings)
    run_trainer(paused_client, tmp_path / "paused")
    assert list(paused_client.snapshot_directories) == [2]

    run_trainer(paused_client, tmp_path / "paused")

    assert paused_client.reported_steps == [1, 2, 3, 4]
    assert list(paused_client.snapshot_directories) == [2, 3, 4]
    assert paused_client.batches == uninterrupted_client.batches
    tensors = load_tensors(paused_client.snapshot_directories[4] / "adapter_model.safetensors")
    expected_tensors = load_tensors(uninterrupted_client.snapshot_directories[4] / "adapter_model.safetensors")
    assert all(tensor.allclose(expected_tensors[name], atol=1e-6) for name, tensor in tensors.items())


def test_excluded_query_is_not_sampled_again(tiny_policy, tmp_path):
    step_responses = dict.fromkeys(range(1, 6), StepResponse(excluded_query_ids=["rest"]))
    client = FakeRunClient(tiny_policy, step_responses=step_responses, steps=5)

    run_trainer(client, tmp_path)

    assert {rollout.query for batch in client.batches[1:] for rollout in batch} == {"sleep", "and"}


def test_run_that_fails_during_its_last_upload_can_finish(tiny_policy, tmp_path):
    client = FakeRunClient(tiny_policy, step_responses={2: SFT_RESPONSE}, steps=2, queries_per_step=1)
    with patch.object(client, "upload_snapshot", side_effect=ConnectionError), pytest.raises(ConnectionError):
        run_trainer(client, tmp_path)

    run_trainer(client, tmp_path)

    assert client.reported_steps == [1, 2, 2]
    assert list(client.snapshot_directories) == [2]
