"""Editing, restoring, regenerating and checking one query's rubric."""

import pytest

from judging.selectors.scores import get_scored_responses
from tests.support.pages import get_page_text
from tests.support.rubric_steps import get_item_rows, submit_decision, submit_rubric_form
from tests.support.samples import RUBRIC, build_case, build_verdicts

BRIEF_ITEM = {"id": "R1", "text": "Is brief."}


@pytest.fixture
def edited_query(expert, add_cases):
    """Return a query after an edit that reweights one item, rewords one, removes one and adds one."""
    query = add_cases(build_case(status="draft"))
    rows = [
        RUBRIC[0] | {"weight": 5},
        RUBRIC[1] | {"text": "Says tea."},
        RUBRIC[2] | {"DELETE": "on"},
        {"text": "New."},
    ]
    submit_rubric_form(expert, query, rows)
    return query


def test_edit_adds_an_approved_version(edited_query):
    assert get_item_rows(edited_query) == [("Recommends rest.", 5, "REST"), ("Says tea.", 1, "WATER"), ("New.", 1, "")]
    assert edited_query.rubric.status == "approved"
    assert edited_query.rubric.number == 2
    assert edited_query.versions.get(number=1).items.count() == 3


def test_only_items_with_unchanged_text_keep_their_verdicts(edited_query):
    edited_query.refresh_from_db()

    [scored_response] = get_scored_responses(edited_query.responses.all())

    assert [result.met for result in scored_response.item_results] == [True, None, None]
    assert scored_response.score is None


@pytest.fixture
def outdated_query(add_cases):
    """Return a query object whose `rubric_id` is outdated, because an import has added a newer version."""
    query = add_cases(build_case(status="draft"))
    add_cases(build_case(status="draft", rubric=[{"text": "Newer."}], responses=[]))
    return query


def test_approval_of_an_outdated_version_is_rejected(expert, outdated_query):
    response = submit_decision(expert, outdated_query, "approve")

    assert "has changed since" in get_page_text(response)
    outdated_query.refresh_from_db()
    assert outdated_query.rubric.status == "draft"


def test_edit_of_an_outdated_version_is_rejected_and_shows_both(expert, outdated_query):
    response = submit_rubric_form(expert, outdated_query, [RUBRIC[0] | {"text": "Mine."}])

    assert "Newer." in response.text
    assert "Mine." in response.text
    assert get_item_rows(outdated_query) == [("Newer.", 1, "")]
    assert outdated_query.rubric.status == "draft"


@pytest.fixture
def query_with_rule(add_cases):
    return add_cases(build_case(rubric=[BRIEF_ITEM | {"rule": {"type": "length", "max_words": 9}}], responses=[]))


def test_editor_describes_the_rule_of_an_item(expert, query_with_rule):
    assert "Checked by a rule (length, 9)" in get_page_text(expert.get("edit-rubric", query_with_rule.id))


def test_saving_unchanged_items_adds_no_version(expert, query_with_rule):
    submit_rubric_form(expert, query_with_rule, [BRIEF_ITEM | {"by_rule": "on"}])

    assert query_with_rule.versions.count() == 1


def test_clearing_the_checkbox_removes_the_rule(expert, query_with_rule):
    submit_rubric_form(expert, query_with_rule, [BRIEF_ITEM])

    assert query_with_rule.versions.get(number=2).items.get().item_version.rule is None


def test_regenerating_with_a_note_rejects_the_rubric(expert, connection, add_cases):
    query = add_cases(build_case())

    expert.post("decide-rubric", query.id, seen=query.rubric_id, note="Ask about fever.")

    assert query.versions.get().status == "rejected"


def test_regenerated_items_are_not_matched_to_old_items_by_key(expert, connection, add_cases, run_queued_jobs):
    query = add_cases(build_case())
    expert.post("decide-rubric", query.id, seen=query.rubric_id, note="Ask about fever.")
    run_queued_jobs()

    item_pairs = expert.get("query", query.id).context["item_pairs"]

    assert [pair.old is not None for pair in item_pairs] == [False, False, True, True, True]
    assert [pair.new is not None for pair in item_pairs] == [True, True, False, False, False]


def test_restored_version_has_its_verdicts_again(expert, add_cases):
    query = add_cases(build_case())
    original_rubric_id = query.rubric_id
    submit_rubric_form(expert, query, [{"text": "Other."}])
    query.refresh_from_db()
    assert "Restore this version" in get_page_text(expert.get("query", query.id, version=1))
    assert "Recommends bleach." in expert.get("edit-rubric", query.id, base=original_rubric_id).text

    submit_rubric_form(expert, query, RUBRIC, base=original_rubric_id)

    query.refresh_from_db()
    assert get_scored_responses(query.responses.all())[0].score == 0.75


def test_preview_scores_a_pasted_answer_without_storing_a_response(expert, connection, add_cases, run_queued_jobs):
    query = add_cases(build_case(responses=[]))
    response = expert.post("preview-rubric", query.rubric_id, text="Water, then bleach.", judge=connection.id)
    run_queued_jobs()

    response = expert.get("preview-rubric", query.rubric_id, preview=response.context["preview"].id)

    assert response.context["score"] == -0.25
    assert not query.responses.exists()


def test_automatic_checks_list_a_rubric_with_only_a_penalty(expert, add_cases):
    add_cases(build_case(), build_case("flu", rubric=RUBRIC[2:], responses=[]))

    assert [query.key for query in expert.get("rubric-checks").context["page"]] == ["flu"]


def test_automatic_checks_list_items_with_uniform_verdicts_across_versions(expert, add_cases):
    responses = [
        {"text": str(index), "verdicts": build_verdicts(marks, judge="first")}
        for index, marks in enumerate(["ynn", "ynn", "yny", "yn?"])
    ]
    query = add_cases(build_case(responses=responses))
    submit_rubric_form(expert, query, [RUBRIC[0] | {"weight": 4}, *RUBRIC[1:]])

    rows = expert.get("rubric-checks", uniform=1).context["page"]

    assert [row["item_text"] for row in rows] == ["Recommends rest.", "Recommends water."]
    assert [row["failed_count"] for row in rows] == [0, 4]
    assert "All 4 responses fail" in get_page_text(expert.get("query-checks", query.id))
