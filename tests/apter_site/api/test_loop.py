"""The loop through the API alone."""

import pytest

from tests.support.samples import build_case


@pytest.fixture
def call_api(admin, run_queued_jobs):
    """Return a function that makes a successful API call as the admin, runs its jobs, and returns the JSON body."""

    def call_and_run_jobs(method, path, body=None):
        response = admin.call_api(method, path, body)
        assert response.status_code < 300, response.text
        run_queued_jobs()
        return response.json() if response.content else None

    return call_and_run_jobs


def test_a_criterion_is_created_changed_and_released(call_api):
    parent_id = call_api("GET", "nodes?level=3")["results"][0]["id"]
    node = call_api("POST", "nodes", {"parent": parent_id, "name": "Advises sleep", "definition": "Says to sleep."})

    assert call_api("PATCH", f"nodes/{node['id']}", {"weight": 2})["name"] == "Advises sleep"
    assert call_api("POST", "releases", {})["number"] == 2


def test_a_models_key_is_kept_but_never_returned(call_api, project, server):
    model = call_api("POST", "models", {"model": "m", "base_url": server.url, "api_key": "sk-secret"})

    assert "api_key" not in call_api("PATCH", f"models/{model['id']}", {"concurrency": 2})
    assert project.connections.get().api_key == "sk-secret"


def test_queries_get_rubrics_verdicts_and_a_blind_check(call_api, project, connection):
    call_api("POST", "cases", {"cases": [{"prompt": f"What helps, {number}?"} for number in range(3)]})
    call_api("POST", "generations", {"analysts": 1})
    drafts = call_api("GET", "queries?state=draft")["results"]
    call_api("POST", "rubrics/decisions", {"rubrics": [query["rubric"] for query in drafts], "status": "approved"})
    assert call_api("GET", "rubrics")["calibrated"] == 3

    call_api("POST", "responses/sample", {})
    call_api("POST", "responses/judge", {})
    assert [response["score"] for response in call_api("GET", "responses?show=failed")["results"]] == [0.5] * 3

    [task] = call_api("POST", "reviews/next?queue=blind")
    [item] = task["items"]
    assert task["stage"] == "blind"
    assert item["judged"] is None

    opposite_choice = "unmet" if "rest" in item["text"] else "met"
    submission = {"items": [{"wording": item["wording"], "choice": opposite_choice}]}
    assert call_api("PUT", f"reviews/{task['review']}", submission)["task"]["stage"] == "revealed"
    assert call_api("PUT", f"reviews/{task['review']}", submission)["task"] is None
    assert call_api("GET", "labels")["results"][0]["defect"] == "judge"
    assert call_api("GET", f"judges/{project.judges.get().id}/agreement")["agreement"]["hits"] == 0


def test_pages_cover_a_list_exactly_once(call_api):
    call_api("POST", "cases", {"cases": [build_case(str(number)) for number in range(5)]})

    first_page = call_api("GET", "cases?limit=3")
    second_page = call_api("GET", f"cases?limit=3&after={first_page['next']}")

    assert [case["id"] for case in first_page["results"] + second_page["results"]] == list("01234")
    assert second_page["next"] is None


def test_a_bulk_write_is_all_or_nothing(call_api, admin):
    call_api("POST", "cases", {"cases": [build_case("0")]})

    response = admin.call_api("POST", "cases", {"cases": [build_case("new"), build_case("0", prompt="Another?")]})

    assert response.status_code == 400
    assert "has another prompt" in response.json()["detail"]
    assert [case["id"] for case in call_api("GET", "cases")["results"]] == ["0"]


def test_no_route_shows_the_verdicts_of_an_open_blind_check(call_api, add_cases):
    add_cases(build_case())
    call_api("PATCH", "desk", {"overlap": 2})
    call_api("POST", "reviews/next?queue=blind")

    assert call_api("GET", "verdicts")["results"] == []
    assert call_api("GET", "responses?show=failed")["results"] == []
    assert call_api("GET", "responses")["results"][0]["verdicts"] == {}
    assert call_api("GET", "failures") == {}
    assert "verdicts" not in call_api("GET", "cases")["results"][0]["responses"][0]
