"""The review routes of the project API, with their wire names."""

import pytest
from django.db import connection as database_connection
from django.test.utils import CaptureQueriesContext

from annotation.models import Defect, Label
from tests.support.review_queue import (
    build_single_item_case,
    build_threshold_cases,
    get_query_status,
    review_query,
)
from tests.support.samples import build_case


def fetch_task(member, queue="mixed"):
    [task] = member.call_api("POST", f"reviews/next?queue={queue}").json()
    return task


def submit_item(member, task, **item_fields):
    item = {"wording": task["items"][0]["wording"], **item_fields}
    return member.call_api("PUT", f"reviews/{task['review']}", {"items": [item]})


def count_list_queries(member, path):
    with CaptureQueriesContext(database_connection) as queries:
        member.call_api("GET", path)
    return len(queries)


def test_a_blind_task_has_no_verdict(annotator, add_cases):
    query = add_cases(build_single_item_case())

    task = fetch_task(annotator, "blind")

    assert task == {
        "review": annotator.user.reviews.get().id,
        "stage": "blind",
        "prompt": query.prompt,
        "reference": "",
        "response": "Get some rest.",
        "items": [
            {
                "wording": query.rubric.items.get().item_version_id,
                "text": "Recommends rest.",
                "weight": 3,
                "criterion": "REST",
                "in_question": True,
                "judged": None,
            }
        ],
    }


def test_a_blind_verdict_that_differs_returns_the_task_with_the_judges_verdict(annotator, add_cases):
    add_cases(build_single_item_case())

    task = submit_item(annotator, fetch_task(annotator, "blind"), choice="unmet").json()["task"]

    assert task["stage"] == "revealed"
    assert task["items"][0]["judged"] is True


@pytest.mark.parametrize("path", ["labels?stream=hunt", "reviews?stream=hunt"])
def test_the_prioritized_stream_is_named_hunt(annotator, add_cases, path):
    add_cases(build_single_item_case())
    submit_item(annotator, fetch_task(annotator), choice="met")

    rows = annotator.call_api("GET", path).json()["results"]

    assert [row["stream"] for row in rows] == ["hunt"]


@pytest.mark.parametrize("body", [{}, {"rubric_fault": " "}, {"seconds": -1}, {"unknown": 1}])
def test_an_invalid_submission_is_rejected(annotator, add_cases, body):
    add_cases(build_single_item_case())

    response = annotator.call_api("PUT", f"reviews/{fetch_task(annotator)['review']}", body)

    assert response.status_code == 400


def test_undo_returns_the_task(annotator, add_cases):
    add_cases(build_single_item_case())
    task = fetch_task(annotator)
    submit_item(annotator, task, choice="unmet")

    result = annotator.call_api("POST", f"reviews/{task['review']}/undo").json()

    assert result["task"] == task
    assert not Label.objects.exists()


@pytest.mark.parametrize(("command", "expected_state"), [("skip", "skipped"), ("outside", "outside")])
def test_skipping_sets_the_reviews_state(annotator, add_cases, command, expected_state):
    add_cases(build_single_item_case())

    annotator.call_api("POST", f"reviews/{fetch_task(annotator)['review']}/{command}")

    assert annotator.user.reviews.get().state == expected_state


def test_a_reported_defect_is_listed_with_its_suggestion(annotator, add_cases):
    query = add_cases(build_single_item_case())
    task = fetch_task(annotator)
    submit_item(annotator, task, choice="faulty", note="Vague.", better_wording="Says to rest.")

    rows = annotator.call_api("GET", f"defects?closed=false&query={query.id}").json()["results"]

    assert rows == [
        {
            "id": Defect.objects.get().id,
            "query": query.id,
            "wording": task["items"][0]["wording"],
            "note": "Vague.",
            "closed": False,
            "dismissed": False,
            "response": query.responses.get().id,
            "reviewer": "annotator",
            "criterion": "REST",
            "suggestion": "Says to rest.",
        }
    ]


@pytest.mark.parametrize(
    ("command", "body", "expected_second_item"),
    [
        ("mend", {"text": "Says tea."}, "Says tea."),
        ("remove", None, "Recommends bleach."),
        ("dismiss", None, "Recommends water."),
    ],
)
def test_an_expert_closes_an_item_defect(
    annotator, expert, query, run_queued_jobs, command, body, expected_second_item
):
    review_query(annotator, query, "met", {"note": "Vague."}, "unmet")

    response = expert.call_api("POST", f"defects/{Defect.objects.get().id}/{command}", body)
    run_queued_jobs()

    assert response.status_code == 204
    status = get_query_status(query)
    assert status.state == "calibrated"
    assert status.verdicts[1][0] == expected_second_item


def test_patching_the_settings_keeps_the_other_fields(expert):
    expert.call_api("PATCH", "desk", {"guidelines": "Be strict."})
    expert.call_api("PATCH", "desk", {"overlap": 2})

    settings = expert.call_api("GET", "desk").json()

    assert settings == {"guidelines": "Be strict.", "overlap": 2, "audit_percent": 20, "blind_rubrics": False}


def test_a_candidates_metrics_keep_their_released_keys(expert, add_cases, project, run_queued_jobs):
    add_cases(*build_threshold_cases(40, reviewer_threshold=0.75))
    judge_id = project.judges.get().id
    expert.call_api("POST", f"judges/{judge_id}/candidates", {})
    run_queued_jobs()

    [candidate] = expert.call_api("GET", f"candidates?base={judge_id}").json()["results"]

    assert set(candidate["figures"]) == {
        *("labels", "queries", "present_kappa", "kappa", "gain_low", "gain_high", "chance_better", "mended", "broken")
    }


def test_a_candidate_cannot_combine_a_judge_with_itself(expert, query, project):
    judge_id = project.judges.get().id

    response = expert.call_api("POST", f"judges/{judge_id}/candidates", {"others": [judge_id]})

    assert response.status_code == 400
    assert "included already" in response.json()["detail"]


@pytest.mark.parametrize("path", ["reviews", "labels", "defects"])
def test_a_list_makes_the_same_number_of_queries_for_more_rows(annotator, add_cases, path):
    query_counts = []
    for case_id in ("cold", "flu"):
        review_query(annotator, add_cases(build_case(case_id)), "met", {"note": "Vague."}, "unmet")
        query_counts.append(count_list_queries(annotator, path))

    assert query_counts[0] == query_counts[1]
