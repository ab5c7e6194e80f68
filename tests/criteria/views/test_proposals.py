"""Making, accepting and rejecting proposals."""

import pytest

from criteria.actions.proposals import create_proposal
from tests.support.pages import get_page_text
from tests.support.rubric_steps import get_node_names, submit_criterion_form


@pytest.mark.parametrize(
    ("kind", "content", "target_name", "expected_names"),
    [
        (
            "add",
            {"name": "Advises tea", "definition": "Tea."},
            "Self-care",
            ["Advises rest", "Advises water", "Advises tea"],
        ),
        ("reword", {"name": "Advises sleep", "definition": "Sleep."}, None, ["Advises sleep", "Advises water"]),
        ("merge", {}, "Advises water", ["Advises water"]),
        ("retire", {}, None, ["Advises water"]),
    ],
)
def test_proposal_of_an_annotator_is_applied_once_when_accepted_twice(
    annotator, expert, project, kind, content, target_name, expected_names
):
    form_data = dict(content)
    if target_name:
        form_data["target"] = project.nodes.get(name=target_name).id
    node = project.nodes.get(code="REST")
    url = f"{annotator.build_url('propose')}?kind={kind}&criterion={node.id}&query=q&text=A+cold"
    annotator.client.post(url, form_data | {"note": "It comes up often."})
    page_text = get_page_text(expert.get("proposals"))
    assert "It comes up often." in page_text
    assert "A cold" in page_text

    for _ in range(2):
        expert.post("proposal", project.proposals.get().id, revision=1, **form_data)

    assert get_node_names(project) == ["Medicine", "Self-care", *expected_names, "Does harm"]
    assert project.proposals.get().state == "accepted"


def test_rewording_does_not_undo_a_later_edit_of_another_field(expert, project):
    node = project.nodes.get(code="REST")
    proposal = create_proposal(
        project, "reword", "Clearer.", criterion=node, name=node.name, definition="Bed rest.", actor=None
    )
    submit_criterion_form(expert, "REST", name="Renamed")

    form = expert.get("proposal", proposal.id).context["form"]

    assert form["name"].value() == "Renamed"
    assert form["definition"].value() == "Bed rest."


def test_rejected_proposal_leaves_the_draft_unchanged(expert, project):
    original_names = get_node_names(project)
    proposal = create_proposal(project, "retire", "No.", criterion=project.nodes.get(code="REST"), actor=None)

    expert.post("proposal", proposal.id, reject="")

    assert get_node_names(project) == original_names
    assert list(expert.get("proposals").context["page"]) == []
    assert "Rejected by expert" in get_page_text(expert.get("proposals", decided=1))
