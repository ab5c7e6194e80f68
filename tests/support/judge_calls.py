"""Shortcuts for the tests of judges and model back ends."""

from apter.backends.base import build_user_messages
from apter.cases import Item
from apter.judge import Judge
from apter.judge.base import JudgeInput
from apter.judge.modes import render_judge_prompt
from tests.support.samples import RUBRIC

ITEMS = [Item(**item) for item in RUBRIC]
"""The items recommend rest, water and bleach. `RESPONSE` meets only the first."""
RESPONSE = "Get some rest."
MET_JSON = '{"verdicts": [true]}'
UNMET_JSON = '{"verdicts": [false]}'
SKY_ITEMS = [
    Item(text="Says that the sky is blue."),
    Item(text="Says that the grass in the garden is purple and smells of fish."),
]


def run_judge(model, response=RESPONSE, items=ITEMS, mode=None, reference=""):
    """Judge `response` on `items` with a new judge, whose cache is empty."""
    return Judge(model, mode)("Help?", response, items, reference)


def list_met(verdicts):
    return [verdict.met for verdict in verdicts]


def build_numbered_items(item_count):
    return [Item(text=f"Says {number}") for number in range(item_count)]


def render_sky_prompts(response):
    """Render the fast-mode prompt for `response` and each of `SKY_ITEMS`."""
    judge_input = JudgeInput(build_user_messages("What colour is the sky?"), response)
    return [render_judge_prompt("fast", judge_input, [item]) for item in SKY_ITEMS]
