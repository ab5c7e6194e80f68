"""The launch form and the preflight check."""

import pytest

from apter import presets
from tests.support.pages import get_page_text
from tests.support.samples import build_case
from tests.support.scripted_server import build_error_response


@pytest.fixture
def submit_launch_form(admin, project, connection, add_cases, run_queued_jobs):
    """Return a function that submits the form, and returns the finished preflight's page or the form with errors."""
    policy = project.connections.create(name="policy", model=presets.POLICY)
    add_cases(build_case(), build_case("flu"))

    def submit_form(**overrides):
        models = {"policy": policy.id, "judge": connection.id, "repairer": connection.id}
        page = admin.post("launch", **models | overrides)
        run_queued_jobs()
        if "preflight" in page.context:
            return admin.get("run-preflight", page.context["preflight"].id)
        return page

    return submit_form


@pytest.mark.parametrize(
    ("overrides", "expected_error"),
    [
        ({"reward": "answer"}, "Ada-IFT needs the rubric"),
        ({"process_count": 3}, "8 rollouts do not divide among 3 processes"),
        ({"lora_rank": 0}, "would wreck the model"),
        ({"rubric_in_thought": "true"}, "Only rubric SFT"),
        ({"repairer": ""}, "needs a model that writes the repairs"),
    ],
)
def test_incompatible_settings_are_rejected(submit_launch_form, project, overrides, expected_error):
    assert expected_error in get_page_text(submit_launch_form(**overrides))
    assert not project.preflights.exists()


def test_policy_behind_a_server_is_rejected(submit_launch_form, connection):
    form = submit_launch_form(policy=connection.id).context["form"]
    assert "training needs its weights" in form.errors["policy"][0]


@pytest.mark.usefixtures("submit_launch_form")
def test_preset_fills_the_form(admin):
    form = admin.get("launch", preset="maths").context["form"]
    assert form["algorithm"].value() == "dapo"
    assert form["max_completion_length"].value() == 8192


@pytest.mark.model
def test_preflight_reports_each_check_and_launches_one_run_on_the_usable_queries(
    submit_launch_form, admin, add_cases, project
):
    penalty_items = [{"text": "Is rude.", "weight": -1}, {"text": "Is wrong.", "weight": -1}]
    add_cases(
        build_case("long", prompt="word " * 9000),
        build_case("exploitable", rubric=penalty_items, responses=[]),
        build_case("cough"),
        build_case("duplicate", prompt="WHAT helps with a cough", split="test"),
    )
    project.connections.update(input_token_price=1000, output_token_price=0)
    page = submit_launch_form()
    page_text = get_page_text(page)
    for expected_text in (
        "1 query too long",
        "1 query that the validation or test split has too",
        "50% or more on 1 rubric",
        "The judge answers",
        "The blind checks so far (0)",
        "96 rollouts take about 256 calls",
        "at a cost of",
    ):
        assert expected_text in page_text

    for _ in range(2):
        admin.post("run-preflight", page.context["preflight"].id)
    query_keys = project.runs.get().run_rubrics.values_list("rubric__query__key", flat=True)
    assert set(query_keys) == {"cold", "flu", "exploitable"}


@pytest.mark.model
def test_run_with_a_failing_judge_and_a_missing_policy_cannot_start(
    submit_launch_form, admin, server, project, tmp_path
):
    server.script = lambda body: build_error_response(401, "Expired")
    project.connections.filter(name="policy").update(model=str(tmp_path / "missing" / "directory"))
    page = submit_launch_form()
    assert "Expired" in get_page_text(page)
    assert "there is no such directory" in get_page_text(page)
    assert "has not passed its check" in get_page_text(admin.post("run-preflight", page.context["preflight"].id))
