"""The routes that change the draft tree."""

import pytest

from tests.support.rubric_steps import get_node_names


@pytest.mark.parametrize(
    ("changes", "expected_error"),
    [
        ({"definition": ""}, "needs a scope"),
        ({"weight": 0}, "cannot be 0"),
        ({"parent": None}, "only a domain has no parent"),
        ({"parent": 0}, "parent: The draft has no node 0."),
        ({"name": "advises water"}, "already the name"),
        ({"revision": 7}, "Someone else changed"),
    ],
)
def test_invalid_change_is_rejected(expert, project, changes, expected_error):
    response = expert.call_api("PATCH", f"nodes/{project.nodes.get(code='REST').id}", changes)

    assert response.status_code == 400
    assert expected_error in response.json()["detail"]


def test_node_without_a_name_is_rejected(expert):
    assert expert.call_api("POST", "nodes", {"level": 1}).json() == {"detail": "A domain needs a `name`."}


def test_group_ignores_the_content_of_a_criterion(expert):
    node = expert.call_api("POST", "nodes", {"level": 1, "name": "Law", "definition": "Unused."}).json()

    assert node["definition"] == ""


def test_split_replaces_a_criterion_at_its_position(expert, project):
    parts = [{"name": name, "definition": "Rest."} for name in ("Advises sleep", "Advises bed")]

    expert.call_api("POST", f"nodes/{project.nodes.get(code='REST').id}/split", {"parts": parts})

    assert get_node_names(project)[2:5] == ["Advises sleep", "Advises bed", "Advises water"]


def test_domain_ignores_its_parent(expert):
    node = expert.call_api("POST", "nodes", {"level": 1, "name": "Law", "parent": 0}).json()

    assert node["parent"] is None
