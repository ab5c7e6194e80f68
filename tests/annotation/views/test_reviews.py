"""The lists of finished reviews."""

from tests.support.pages import get_page_text
from tests.support.review_queue import build_single_item_case, review_query


def test_my_reviews_lists_the_note_and_the_override(annotator, add_cases):
    review_query(annotator, add_cases(build_single_item_case()), "unmet", note="A hard case.")

    page_text = get_page_text(annotator.get("my-reviews"))

    assert "A hard case." in page_text
    assert "Overridden" in page_text
