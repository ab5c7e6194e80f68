"""Submits the forms with which an expert edits the framework and rubrics."""

from typing import NamedTuple

from criteria.selectors.framework import get_draft_tree

DEFAULT_GENERATION_OPTIONS = {"which": "missing", "method": "framework", "analysts": 2, "refine": "on"}
CASE_WITHOUT_RUBRIC = {"id": "bare", "prompt": "What helps?"}


class ItemRow(NamedTuple):
    text: str
    weight: float
    criterion: str


def get_item_rows(query):
    """Reload `query`, and return the items of its current rubric."""
    query.refresh_from_db()
    return [ItemRow(item.item_version.text, item.weight, item.criterion) for item in query.rubric.items.all()]


def get_node_names(project):
    """Return the names in the draft tree of `project`, in depth-first order."""
    return [entry.node.name for entry in get_draft_tree(project)]


def submit_criterion_form(expert, code, **changes):
    """Edit the criterion `code`. The fields that are not in `changes` keep their values."""
    node = expert.project.nodes.get(code=code)
    current_values = {
        "name": node.name,
        "definition": node.definition,
        "weight": node.weight,
        "parent": node.parent_id,
        "revision": node.revision,
    }
    return expert.post("edit-node", node.id, **(current_values | changes))


def retire_criterion(expert, code):
    return expert.post("retire-node", expert.project.nodes.get(code=code).id)


def submit_rubric_form(expert, query, rows, seen=None, **form_data):
    """Save `rows` as the items of `query`. A row with an `id` continues that item. `seen` is the rubric's ID."""
    form_data["form-TOTAL_FORMS"] = len(rows)
    form_data["form-INITIAL_FORMS"] = len([row for row in rows if "id" in row])
    for index, row in enumerate(rows):
        for name, value in ({"weight": 1} | row).items():
            field_name = "key" if name == "id" else name
            form_data[f"form-{index}-{field_name}"] = value
    return expert.post("edit-rubric", query.id, seen=seen or query.rubric_id or "", **form_data)


def submit_decision(expert, query, button):
    """Press `button`, "approve" or "reject", on the rubric that `query` had when it was loaded."""
    return expert.post("decide-rubric", query.id, seen=query.rubric_id, **{button: ""})


def submit_generation_form(expert, connection, **options):
    return expert.post("generate", writer=connection.id, **(DEFAULT_GENERATION_OPTIONS | options))
