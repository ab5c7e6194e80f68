"""Tests of stage files. The expected keys are those of the first release, which users' files contain."""

import json

import pytest

from apter.backends.base import build_user_messages
from apter.backends.scheduler import run_tasks
from apter.cases import Case, Item
from apter.generation.files import FileStageCache, generate_cases
from apter.generation.recipe import Recipe
from apter.generation.revision import link_items, rewrite_item_text
from apter.generation.stages import GenerationContext
from tests.support.samples import FRAMEWORK

PROMPT = "What helps?"


@pytest.fixture
def stage_path(tmp_path):
    return tmp_path / "stages.jsonl"


def generate_rubric(model, stage_path):
    list(generate_cases([Case(prompt=PROMPT)], FRAMEWORK, model, Recipe(), FileStageCache(stage_path)))


def read_stage_keys(stage_path):
    stages = map(json.loads, stage_path.read_text().splitlines())
    return [(stage["role"], stage["key"]) for stage in stages]


def test_pipeline_stages_have_the_released_keys(model, stage_path):
    generate_rubric(model, stage_path)

    assert read_stage_keys(stage_path) == [
        ("router", "5348d9ecad0cab9a"),
        ("analyst", "9d378ee72bd213c5"),
        ("analyst", "bb8ba6fc3c3faaab"),
        ("consolidator", "3aa08ca746d9d9ae"),
        ("auditor", "000b49d49fc7ba07"),
        ("refiner", "3107796076e86390"),
    ]


def test_revision_stages_have_the_released_keys(model, stage_path):
    models = {"router": model, "refiner": model}
    context = GenerationContext(build_user_messages(PROMPT), models, "A note.", cache=FileStageCache(stage_path))
    item = Item(text="Recommends rest.")

    list(run_tasks([link_items(context, [item], FRAMEWORK)], [model]))
    list(run_tasks([rewrite_item_text(context, item, FRAMEWORK[0])], [model]))

    assert read_stage_keys(stage_path) == [("linker", "02f74ec3a93b74b9"), ("rewriter", "3def3fc536e7c21d")]


def test_only_the_stage_with_an_incomplete_line_is_repeated(model, server, stage_path):
    generate_rubric(model, stage_path)
    stage_path.write_text(stage_path.read_text()[:-20])
    server.requests.clear()

    generate_rubric(model, stage_path)
    generate_rubric(model, stage_path)

    assert len(server.requests) == 1
