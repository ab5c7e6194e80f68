import pytest

from tests.support.pages import get_page_text
from tests.support.samples import build_case, build_verdicts


@pytest.fixture
def query(add_cases):
    """Return a query whose four responses all fail the item on water, and vary on the other items."""
    responses = [
        {"id": marks, "text": marks, "verdicts": build_verdicts(marks, judge="first")}
        for marks in ("ynn", "nnn", "yny", "nny")
    ]
    return add_cases(build_case(responses=responses))


def test_project_page_lists_items_that_never_vary(expert, query):
    page = expert.get("rubric-checks", uniform=1)

    assert len(page.context["page"]) == 1
    assert "What helps with a cold? All 4 responses fail “Recommends water.”" in get_page_text(page)


def test_rubric_fragment_lists_items_that_never_vary(expert, query):
    assert get_page_text(expert.get("query-checks", query.id)) == "All 4 responses fail “Recommends water.”"


def test_api_lists_items_that_never_vary(expert, query):
    assert expert.call_api("GET", f"queries/{query.id}/uniform-items").json() == ["Recommends water."]
