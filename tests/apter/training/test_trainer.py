"""Tests of the advantages and masks of one batch, with the real trainer and a tiny model."""

import pytest

from tests.support.fake_run_client import FakeRunClient
from tests.support.tiny_model import EOS_TOKEN_IDS, PAD_TOKEN_ID

pytestmark = pytest.mark.model


def generate_first_batch(client, run_directory):
    """Sample and score the first batch of the run of `client`, and return TRL's tensors for it."""
    from apter.backends.local.loading import load_model
    from apter.training.trainer import RolloutTrainer

    inputs = client.get_inputs()
    trainer = RolloutTrainer(load_model(inputs.policy), inputs, client, run_directory)
    trainer.model.train()
    rows = next(iter(trainer.get_train_dataloader()))
    return trainer._generate_and_score_completions(rows)


def list_unmasked_flags(batch):
    """For each rollout of `batch`, return whether any of its tokens contributes to the loss."""
    return batch["completion_mask"].any(dim=1).tolist()


def test_unscored_rollout_has_no_advantage_despite_the_length_penalty(tiny_policy, tmp_path):
    client = FakeRunClient(tiny_policy, scores=[-0.5, -0.2, None, -0.8], algorithm="dapo", queries_per_step=1)

    advantages = generate_first_batch(client, tmp_path)["advantages"].tolist()

    assert len(advantages) == 4
    assert advantages[2] == 0
    assert advantages[3] != 0


def test_dapo_masks_only_truncated_rollouts_with_either_eos_token(tiny_policy, tmp_path):
    client = FakeRunClient(tiny_policy, algorithm="dapo", num_generations=16)

    batch = generate_first_batch(client, tmp_path)

    completions = batch["completion_ids"].tolist()
    eos_id_sets = [frozenset(EOS_TOKEN_IDS).intersection(token_ids) for token_ids in completions]
    assert set(eos_id_sets) == {frozenset(), frozenset({2}), frozenset({3})}
    assert [rollout.cut_off for rollout in client.batches[0]] == [not eos_ids for eos_ids in eos_id_sets]
    # TRL also treats a rollout that ends with the padding token as complete.
    assert list_unmasked_flags(batch) == [
        bool(eos_ids) or token_ids[-1] == PAD_TOKEN_ID
        for eos_ids, token_ids in zip(eos_id_sets, completions, strict=True)
    ]


def test_dapo_masks_a_group_whose_rewards_are_all_equal(tiny_policy, tmp_path):
    client = FakeRunClient(tiny_policy, scores=[1, 1, 1, 1, 0, 1, 0, 1], algorithm="dapo", max_completion_length=200)

    batch = generate_first_batch(client, tmp_path)

    assert list_unmasked_flags(batch) == [False] * 4 + [True] * 4
    assert batch["num_items_in_batch"] == batch["completion_mask"].sum()
