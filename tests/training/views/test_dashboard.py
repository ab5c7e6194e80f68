"""The overview, the dashboard, the comparison of runs, and the rollouts that they link to."""

import pytest

from tests.support.pages import get_page_text


@pytest.fixture
def run_with_persistent_failure(trainer, project):
    """Run two steps that mostly fail WATER, and close the blind checks that would hide their rollouts."""
    trainer.run_step(1, cold=["Rest.", "Bleach."], flu=["Rest, water.", "Rest."])
    trainer.run_step(2, cold=["Rest now.", "Rest now."], flu=["Rest up.", "Just rest."])
    project.tasks.update(is_open=False)


@pytest.mark.usefixtures("run_with_persistent_failure")
@pytest.mark.parametrize("url_name", ["dashboard", "overview"])
def test_page_shows_a_persistent_criterion(admin, url_name):
    assert "Persistent" in get_page_text(admin.get(url_name))


@pytest.mark.usefixtures("run_with_persistent_failure")
def test_rollouts_of_a_criterion_list_failures_first_with_only_its_items(admin):
    failure_row, *passing_rows = admin.get("run-rollouts", 1, criterion="HARM").context["rows"]
    assert failure_row.rollout.response.text == "Bleach."
    assert [result.item.item_version.text for result in failure_row.item_results] == ["Recommends bleach."]
    assert len(passing_rows) == 2


def test_comparison_lists_the_differing_settings_and_every_criterion(start_trainer, admin):
    for seed in (1, 2):
        start_trainer(method="rl", seed=seed).run_step(1, cold=["Sleep.", "Rest."])
    page = admin.get("compare-runs", run=[1, 2])
    assert page.context["setting_rows"] == [("Seed", [1, 2])]
    assert len(page.context["criterion_rows"]) == 3
