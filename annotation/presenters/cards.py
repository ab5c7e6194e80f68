"""The HTML of a review's card."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.template.loader import render_to_string

from annotation.models import Review
from annotation.selectors.cards import CardEntry, build_review_card
from apter.review.overlap import PassageMatcher
from apter.thinking import ResponseParts, split_thinking
from criteria.selectors.framework import get_latest_release
from workspace.presenters.markup import render_markdown_with_passages

MAX_HIGHLIGHTED_PASSAGES = 3


class CardRow(NamedTuple):
    entry: CardEntry
    shortcut: str
    """The digits that select the entry: its position, padded with zeros to the same length for all entries."""
    criterion: dict[str, Any] | None
    """The item's criterion in the latest release's snapshot."""
    passage_indexes: list[int]


def render_review_card(request: HttpRequest, review: Review) -> str:
    """Render the form for `review`. Each item has its criterion, and the passages of the response to highlight."""
    card = build_review_card(review)
    response = review.task.response
    # A checklist has the modes of a taxonomy, which also reads the thinking.
    parts = ResponseParts(None, response.text) if review.task.rubric.is_checklist else split_thinking(response.text)
    response_html, passages = render_markdown_with_passages(parts.answer)
    items = [entry.item for entry in card.entries] + card.context_items
    matcher = PassageMatcher(response.query.text, passages, [item.item_version.text for item in items])
    release = get_latest_release(review.task.project)
    criteria_by_id = {criterion["id"]: criterion for criterion in release.snapshot} if release else {}
    digit_count = len(str(len(card.entries)))
    rows = [
        CardRow(
            entry=entry,
            shortcut=str(position).zfill(digit_count),
            criterion=criteria_by_id.get(entry.item.criterion),
            passage_indexes=_find_passages(matcher, entry),
        )
        for position, entry in enumerate(card.entries, start=1)
    ]
    context = {
        "card": card,
        "rows": rows,
        "review": review,
        "stage": review.stage,
        "response": response,
        "parts": parts,
        "html": response_html,
    }
    return render_to_string("annotation/partials/card.html", context, request)


def _find_passages(matcher: PassageMatcher, entry: CardEntry) -> list[int]:
    """Return the indexes of the passages that match the judge's quote or, if there are none, the item's text."""
    quote = entry.judge_verdict.quote if entry.judge_verdict else ""
    quoted_indexes = matcher.find_best_passages(quote, MAX_HIGHLIGHTED_PASSAGES)
    return quoted_indexes or matcher.find_best_passages(entry.item.item_version.text, MAX_HIGHLIGHTED_PASSAGES)
