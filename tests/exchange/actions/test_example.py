"""The example project."""

import pytest

from exchange.actions.example import create_example_project
from rubrics.selectors.items import get_current_items
from rubrics.selectors.queries import count_queries_by_state


@pytest.fixture
def example(admin):
    return create_example_project(actor=admin.user)


def test_the_example_has_a_review_task_for_each_defect_level(example):
    levels = [task.response.extra["hint"].split()[-2] for task in example.tasks.order_by("id")]
    assert levels == ["answer", "judge", "rubric", "criterion"]


def test_the_example_has_calibrated_rubrics_that_cover_every_criterion(example):
    assert {item.criterion for item in get_current_items(example)} == set(example.releases.get().criteria)
    assert count_queries_by_state(example) == {"missing": 2, "draft": 2, "held": 0, "calibrated": 8, "rejected": 0}


def test_the_example_is_marked_as_model_generated(example, admin):
    assert "Model-generated" in admin.client.get(f"/p/{example.slug}/").text


def test_the_example_is_created_once(example, admin):
    assert create_example_project(actor=admin.user) == example
