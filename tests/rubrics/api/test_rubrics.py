"""The routes that edit and decide on rubrics."""

from rubrics.selectors.queries import count_queries_by_state
from tests.support.samples import build_case


def test_edit_based_on_an_outdated_version_is_rejected(expert, add_cases):
    query = add_cases(build_case())
    body = {"items": [{"text": "New."}], "seen": query.rubric_id}
    assert expert.call_api("POST", f"queries/{query.id}/rubrics", body).json()["number"] == 2

    response = expert.call_api("POST", f"queries/{query.id}/rubrics", body)

    assert "has changed since" in response.json()["detail"]


def test_one_outdated_version_rolls_back_all_decisions(expert, project, add_cases):
    current_query = add_cases(build_case(status="draft"))
    outdated_query = add_cases(build_case("flu", status="draft"))
    add_cases(build_case("flu", status="draft", rubric=[{"text": "Newer."}], responses=[]))
    body = {"rubrics": [current_query.rubric_id, outdated_query.rubric_id], "status": "approved"}

    response = expert.call_api("POST", "rubrics/decisions", body)

    assert response.status_code == 400
    assert count_queries_by_state(project)["draft"] == 2
