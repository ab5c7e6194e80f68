"""A criterion's history, and merging and restoring it."""

from tests.support.pages import get_page_text
from tests.support.rubric_steps import get_node_names, submit_criterion_form


def merge_rest_into_water(expert):
    nodes = expert.project.nodes
    expert.post("merge", nodes.get(code="REST").id, into=nodes.get(code="WATER").id)


def test_history_lists_edits_group_changes_and_a_merge(expert, project):
    group = project.nodes.get(name="Self-care")
    submit_criterion_form(expert, "REST", definition="Says to sleep.")
    expert.post("edit-node", group.id, name="Home care", parent=group.parent_id, revision=1)
    merge_rest_into_water(expert)

    response = expert.get("criterion", project.nodes.get(code="REST").id)

    change_kinds = [change.difference.kind for change in response.context["changes"]]
    assert change_kinds == ["retired", "moved", "changed", "added"]
    assert "Says to <del>rest.</del> <ins>sleep.</ins>" in response.text


def test_merged_criteria_link_to_each_other(expert, project):
    merge_rest_into_water(expert)

    predecessor_page = expert.get("criterion", project.nodes.get(code="REST").id)
    successor_page = expert.get("criterion", project.nodes.get(code="WATER").id)

    assert "Continued by Advises water (WATER)" in get_page_text(predecessor_page)
    assert "It continues Advises rest (REST)" in get_page_text(successor_page)


def test_list_of_retired_criteria_names_their_successors(expert):
    merge_rest_into_water(expert)

    assert "REST Advises rest Advises water" in get_page_text(expert.get("retired"))


def test_restoring_a_merged_criterion_unlinks_its_successor(expert, project):
    node = project.nodes.get(code="REST")
    merge_rest_into_water(expert)

    expert.post("restore", node.id)

    assert "Advises rest" in get_node_names(project)
    assert node.successors.count() == 0
