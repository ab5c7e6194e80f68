"""The routes that create and accept proposals."""

import pytest


@pytest.mark.parametrize(
    ("body", "expected_field"),
    [
        ({"kind": "add", "name": "Advises tea", "definition": "Tea."}, "target"),
        ({"kind": "reword", "name": ""}, "name"),
        ({"kind": "merge"}, "target"),
        ({"kind": "merge", "target": 0}, "target"),
    ],
)
def test_incomplete_proposal_is_rejected(annotator, project, body, expected_field):
    node = project.nodes.get(code="REST")

    response = annotator.call_api("POST", "proposals", body | {"criterion": node.id, "note": "Better."})

    assert response.json()["detail"].startswith(f"{expected_field}: ")


def test_accepting_with_an_empty_body_applies_the_proposed_values(expert, project):
    node = project.nodes.get(code="REST")
    body = {"kind": "reword", "criterion": node.id, "definition": "Bed rest.", "note": "Clearer."}
    proposal_id = expert.call_api("POST", "proposals", body).json()["id"]

    expert.call_api("POST", f"proposals/{proposal_id}/accept", {})

    node.refresh_from_db()
    assert node.name == "Advises rest"
    assert node.definition == "Bed rest."


def test_kind_without_a_target_ignores_it(expert, project):
    body = {"kind": "retire", "criterion": project.nodes.get(code="REST").id, "target": 0, "note": "Unused."}
    proposal_id = expert.call_api("POST", "proposals", body).json()["id"]

    expert.call_api("POST", f"proposals/{proposal_id}/accept", {"target": 0})

    assert project.nodes.get(code="REST").retired
