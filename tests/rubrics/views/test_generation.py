"""The pages that estimate, start and report on generations."""

import pytest

from rubrics.models import Stage
from rubrics.selectors.generation import RefinerStatistics, get_default_setup
from rubrics.selectors.queries import count_queries_by_state
from tests.support.pages import get_page_text
from tests.support.rubric_steps import (
    CASE_WITHOUT_RUBRIC,
    DEFAULT_GENERATION_OPTIONS,
    get_item_rows,
    retire_criterion,
    submit_generation_form,
)
from tests.support.samples import RUBRIC, build_case


@pytest.mark.parametrize(
    ("options", "expected_call_count", "expected_first_item"),
    [
        ({}, 6, ("States plainly the need for rest.", 2, "REST")),
        ({"refine": ""}, 5, ("States the need for rest.", 2, "REST")),
        ({"analysts": 1}, 4, ("States plainly the need for rest.", 2, "REST")),
        ({"method": "free"}, 5, ("States plainly the need for rest.", 2, "")),
        ({"method": "generic"}, 0, ("Answers the question that was asked.", 1, "")),
    ],
)
def test_generation_makes_the_estimated_number_of_calls(
    expert, connection, server, add_cases, run_queued_jobs, options, expected_call_count, expected_first_item
):
    query = add_cases(CASE_WITHOUT_RUBRIC)
    params = DEFAULT_GENERATION_OPTIONS | options
    estimate = expert.get("generate", writer=connection.id, **params).context["estimate"]

    submit_generation_form(expert, connection, **options)
    run_queued_jobs()

    assert estimate.cost_estimate.usage.calls == expected_call_count
    assert len(server.requests) == expected_call_count
    assert get_item_rows(query)[0] == expected_first_item


def test_estimate_has_a_cost_if_the_model_has_prices(expert, project, connection, add_cases):
    add_cases(CASE_WITHOUT_RUBRIC)
    project.connections.update(input_token_price=1000, output_token_price=2000)

    assert expert.get("generate").context["estimate"].cost_estimate.cost > 0


def test_trial_takes_five_queries_and_reports_its_usage(expert, project, connection, add_cases, run_queued_jobs):
    add_cases(*({"id": str(number), "prompt": f"Query {number}?"} for number in range(7)))
    project.connections.update(input_token_price=1000, output_token_price=2000)
    submit_generation_form(expert, connection, trial="", analysts=3)
    run_queued_jobs()

    context = expert.get("generation", project.generations.get().id).context

    assert context["missing_rubric_count"] == 2
    assert context["cost_estimate"].usage.calls == 35
    assert context["cost_estimate"].cost == pytest.approx(0.7)
    assert context["refiner_statistics"] == RefinerStatistics(
        rubric_count=5, unchanged_count=0, mean_items_before=2, mean_items_after=2
    )


def test_form_starts_with_the_setup_of_the_last_generation(expert, project, connection, add_cases):
    add_cases(CASE_WITHOUT_RUBRIC)
    submit_generation_form(expert, connection, trial="", analysts=3)

    setup = expert.get("generate").context["form"].get_setup()

    assert setup == get_default_setup(project)
    assert setup.config.analysts == 3


def test_findings_of_the_auditor_are_shown(expert, connection, add_cases, run_queued_jobs):
    query = add_cases(CASE_WITHOUT_RUBRIC)
    submit_generation_form(expert, connection)
    run_queued_jobs()

    assert "Unclear. Say it plainly." in get_page_text(expert.get("stages", query.generation_tasks.get().id))
    assert "Say it plainly." in get_page_text(expert.get("query", query.id))


@pytest.fixture
def unlinked_query(connection, add_cases):
    return add_cases(build_case(rubric=[item | {"criterion": ""} for item in RUBRIC]))


def test_linking_makes_one_call_for_each_item_and_is_not_offered_again(expert, unlinked_query, run_queued_jobs):
    estimate = expert.get("link-items").context["estimate"]

    expert.post("link-items")
    run_queued_jobs()

    assert estimate.cost_estimate.usage.calls == 3
    assert Stage.objects.count() == 3
    assert expert.get("rubrics").context["unlinked_rubric_count"] == 0


def test_linking_adds_a_draft_with_criteria_and_the_same_item_versions(expert, unlinked_query, run_queued_jobs):
    expert.post("link-items")
    run_queued_jobs()

    assert [row.criterion for row in get_item_rows(unlinked_query)] == ["REST", "WATER", ""]
    assert unlinked_query.rubric.status == "draft"
    assert unlinked_query.item_versions.count() == 3
    page_html = " ".join(expert.get("query", unlinked_query.id).text.split())
    assert "<del>Unassigned</del> <ins>Advises rest</ins>" in page_html


@pytest.fixture
def affected_query(expert, project, connection, add_cases):
    """Split WATER and retire HARM in the draft. Return the one of two queries whose rubric uses them."""
    query = add_cases(build_case(), build_case("flu", rubric=RUBRIC[:1], responses=[]))
    form_data = {"form-TOTAL_FORMS": 2, "form-INITIAL_FORMS": 0}
    for index, name in enumerate(["Advises water often", "Advises soup"]):
        form_data |= {f"form-{index}-name": name, f"form-{index}-definition": "Fluids."}
    expert.post("split", project.nodes.get(code="WATER").id, **form_data)
    retire_criterion(expert, "HARM")
    return query


def test_publish_page_counts_the_affected_items_and_rubrics(expert, affected_query):
    impact = expert.get("affected-rubrics").context["impact"]

    assert impact.item_count == 2
    assert impact.rubric_count == 1
    assert impact.approved_rubric_count == 1


def test_refreshing_rewrites_only_the_stale_items(expert, project, affected_query, run_queued_jobs):
    assert expert.post("publish", rewrite="on").context["item_count"] == 2

    expert.post("refresh-items")
    run_queued_jobs()

    assert get_item_rows(affected_query) == [
        ("Recommends rest.", 3, "REST"),
        ("Gives enough reasons to rest.", 1, "C-001"),
    ]
    assert affected_query.rubric.status == "draft"
    assert count_queries_by_state(project)["calibrated"] == 1
    assert expert.get("rubrics").context["stale_rubric_count"] == 0


def test_job_links_to_its_generation(expert, project, connection, add_cases):
    add_cases(CASE_WITHOUT_RUBRIC)

    submit_generation_form(expert, connection)

    generation = project.generations.get()
    assert generation.job.result_url == f"/p/clinic/rubrics/write/{generation.id}/"
