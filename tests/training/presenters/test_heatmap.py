"""The rows of the dashboard's heat map."""

import pytest


@pytest.fixture
def heatmap_rows(trainer, project, admin):
    trainer.run_step(1, cold=["Sleep.", "Rest."])
    project.tasks.update(is_open=False)
    return admin.get("dashboard").context["heatmap_rows"]


@pytest.fixture
def self_care_row(heatmap_rows):
    return heatmap_rows[1]


def test_rows_follow_the_framework_tree(heatmap_rows):
    assert [row.name for row in heatmap_rows] == ["Medicine", "Self-care", "Advises rest", "Advises water", "Does harm"]


def test_group_row_pools_the_failures_of_its_criteria(self_care_row):
    assert "Step 1: 3 of 4 fail" in self_care_row.cells_html


def test_group_row_links_to_the_rollouts_of_its_criteria(self_care_row, admin):
    rows = admin.client.get(self_care_row.url).context["rows"]
    assert {row.rollout.criterion for row in rows} == {"REST", "WATER"}


def test_collapsed_group_hides_its_criteria(self_care_row, admin):
    rows = admin.get("dashboard", fold=self_care_row.toggled_keys_after_click).context["heatmap_rows"]
    assert [row.name for row in rows] == ["Medicine", "Self-care", "Does harm"]
