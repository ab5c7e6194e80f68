"""Adding, editing, moving and retiring nodes in the tree."""

import pytest

from criteria.models import Level
from criteria.selectors.framework import get_draft_criteria, get_latest_release
from tests.support.pages import get_page_text
from tests.support.rubric_steps import get_node_names, retire_criterion, submit_criterion_form
from tests.support.samples import build_case


def add_criterion(expert, name):
    domain = expert.project.nodes.get(level=Level.DOMAIN)
    return expert.post("add-node", Level.CRITERION, name=name, definition="x", weight=1, revision=0, parent=domain.id)


def add_four_levels(expert):
    parent_id = ""
    for level, name in zip(Level, ["Maths", "Algebra", "Solving", "Checks roots"], strict=True):
        expert.post("add-node", level, name=name, definition="Tries each root.", weight=1, revision=0, parent=parent_id)
        parent_id = expert.project.nodes.get(name=name).id


def move_node(expert, name, position, target_name):
    node_ids = dict(expert.project.nodes.values_list("name", "id"))
    return expert.post("move-node", node_ids[name], where=position, target=node_ids[target_name])


def test_editing_a_criterion_changes_the_draft_and_not_the_release(expert, project):
    add_four_levels(expert)
    expert.post("publish", note="Adds maths")

    submit_criterion_form(expert, "C-001", name="Renamed", parent=project.nodes.get(name="Medicine").id)

    released_criterion = get_latest_release(project).criteria["C-001"]
    assert released_criterion.name == "Checks roots"
    assert released_criterion.path == ("Maths", "Algebra", "Solving")
    [draft_criterion] = [criterion for criterion in get_draft_criteria(project) if criterion.id == "C-001"]
    assert draft_criterion.name == "Renamed"
    assert draft_criterion.path == ("Medicine",)


def test_id_of_a_retired_criterion_is_not_reused(expert, project):
    add_criterion(expert, "New")
    retire_criterion(expert, "C-001")

    add_criterion(expert, "New")

    assert [criterion.id for criterion in get_draft_criteria(project) if criterion.name == "New"] == ["C-002"]


def test_id_that_imported_items_use_is_not_assigned(expert, project, add_cases):
    add_cases(build_case(rubric=[{"text": "From elsewhere.", "criterion": "C-001"}], responses=[]))

    add_criterion(expert, "New")

    assert project.nodes.get(name="New").code == "C-002"


def test_concurrent_edit_is_rejected_and_shows_both_texts(expert, project):
    submit_criterion_form(expert, "REST", definition="The first text.")

    response = submit_criterion_form(expert, "REST", definition="The second text.", revision=1)

    assert "The first text." in response.text
    assert "The second text." in response.text
    assert 'name="revision" value="2"' in response.text
    assert project.nodes.get(code="REST").definition == "The first text."


def test_nodes_can_be_reordered_and_moved_into_a_group(expert, project):
    move_node(expert, "Advises water", "before", "Advises rest")
    move_node(expert, "Does harm", "into", "Self-care")

    assert get_node_names(project) == ["Medicine", "Self-care", "Advises water", "Advises rest", "Does harm"]


def test_node_cannot_be_moved_under_its_own_level(expert):
    response = move_node(expert, "Self-care", "after", "Advises rest")

    assert "cannot go there" in get_page_text(response)


def test_form_for_a_new_node_preselects_its_parent(expert, project):
    group = project.nodes.get(name="Self-care")

    response = expert.get("add-node", Level.CRITERION, under=group.id)

    assert f'<option value="{group.id}" selected>' in response.text


@pytest.mark.parametrize(("stored_scope", "expected_name"), [("", "Renamed"), ("Says to rest.", "Advises rest")])
def test_scope_can_stay_empty_but_cannot_be_cleared(expert, project, stored_scope, expected_name):
    project.nodes.filter(code="REST").update(definition=stored_scope)

    submit_criterion_form(expert, "REST", name="Renamed", definition="")

    assert project.nodes.get(code="REST").name == expected_name
