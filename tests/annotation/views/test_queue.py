"""The cards of the review page."""

import re

from annotation.models import Review
from tests.support.review_queue import build_single_item_case, fetch_assigned_cards, review_query
from tests.support.samples import build_case


def find_checked_choices(page):
    return re.findall(r'value="(\w+)"\s+checked', page.text)


def test_a_prioritized_card_shows_the_judges_verdict_only_on_the_items_in_question(annotator, add_cases):
    add_cases(build_case(text="Get some rest, and water."))

    [assigned] = fetch_assigned_cards(annotator)

    assert assigned["card"].count("data-judged") == 1
    assert assigned["card"].count('role="radiogroup"') == 3


def test_a_reopened_review_shows_its_verdict_and_reason(annotator, add_cases):
    review_query(annotator, add_cases(build_single_item_case()), {"choice": "unmet", "reason": "Too brief."})

    page = annotator.get("review-queue", review=Review.objects.get().id)

    assert find_checked_choices(page) == ["unmet"]
    assert "Too brief." in page.text


def test_a_reopened_review_shows_its_defect_report(annotator, query):
    review_query(annotator, query, "met", {"note": "Vague."}, "unmet")

    page = annotator.get("review-queue", review=Review.objects.get().id)

    assert find_checked_choices(page) == ["met", "faulty", "unmet"]
    assert ">Vague.</textarea>" in page.text


def test_a_card_collapses_the_thinking_and_has_passages_only_in_the_answer(annotator, add_cases):
    add_cases(build_case(text="<think>Perhaps water.</think>Get some rest, and water."))

    [assigned] = fetch_assigned_cards(annotator)

    assert re.search(r'<details class="thinking">\s*<summary>Thinking \(not graded\)', assigned["card"])
    assert re.findall(r"data-passage=[^>]*>([^<]*)", assigned["card"]) == ["Get some rest, and water."]
