"""Adding a query on its page."""

from tests.support.pages import get_page_text
from tests.support.rubric_steps import get_item_rows, submit_rubric_form


def submit_query_form(expert):
    return expert.post("new-query", prompt="Is ice good\r\nfor a sprain?", split="test")


def test_new_query_leads_to_the_rubric_editor(expert, project):
    query = submit_query_form(expert).context["query"]

    submit_rubric_form(expert, query, [{"text": "Says yes.", "criterion": "REST"}])

    assert project.queries.get().text == "Is ice good\nfor a sprain?"
    assert get_item_rows(query) == [("Says yes.", 1, "REST")]


def test_duplicate_query_is_rejected(expert, project):
    submit_query_form(expert)

    response = submit_query_form(expert)

    assert "has this query already" in get_page_text(response)
    assert project.queries.count() == 1
