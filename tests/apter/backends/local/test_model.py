"""Tests of `LocalModel`, with small real models."""

import re

import pytest

from apter import presets
from apter.backends import connect, open_model
from apter.backends.base import ModelSpec
from apter.errors import ModelError
from apter.judge import Judge
from tests.support.judge_calls import SKY_ITEMS, render_sky_prompts

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def encoder_decoder_model():
    return open_model(ModelSpec("google/flan-t5-small"))


@pytest.mark.parametrize("mode", ["array", "reasoned"])
def test_chat_model_gives_a_parsable_reply_in_structured_modes(mode):
    judge = Judge(open_model(ModelSpec(presets.POLICY)), mode)

    [verdict] = judge("Sky?", "It is blue.", SKY_ITEMS[:1])

    assert verdict.met is not None or "quoted is not in the response" in verdict.reason


def test_encoder_decoder_ranks_a_met_item_above_an_unmet_item(encoder_decoder_model):
    prompts = render_sky_prompts("The sky is blue.")

    met_reply, unmet_reply = encoder_decoder_model.predict_yes_probabilities(prompts).result()

    assert met_reply.p > unmet_reply.p


@pytest.mark.parametrize(
    ("response", "expected_error"),
    [("$x^{2}$", "vocabulary lacks ^ { }"), ("sky " * 3000, "context")],
    ids=["unknown characters", "too long"],
)
def test_unencodable_prompt_gets_an_error_and_no_probability(encoder_decoder_model, response, expected_error):
    reply, _ = encoder_decoder_model.predict_yes_probabilities(render_sky_prompts(response)).result()

    assert reply.p is None
    assert expected_error in reply.error


@pytest.mark.parametrize("directory_name", ["missing", ""])
def test_load_error_names_the_directory(tmp_path, directory_name):
    model = open_model(ModelSpec(str(tmp_path / directory_name)))

    with pytest.raises(ModelError, match=f"The model {tmp_path / directory_name} does not load"):
        model.predict_yes_probabilities(["Hi"]).result()


def test_revision_of_a_hub_model_is_its_commit():
    model = connect(ModelSpec(presets.POLICY))

    assert re.fullmatch("[0-9a-f]{40}", model.spec.capabilities.revision)
