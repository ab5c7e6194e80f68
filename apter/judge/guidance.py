"""Reviewers' notes and few-shot examples that are added to a judge's prompt. The field names are stored as JSON."""

from collections.abc import Mapping

from pydantic import BaseModel

from apter.backends.base import Messages
from apter.text import compute_digest


class ReviewerNote(BaseModel):
    """A reviewer's reason for overriding a verdict."""

    source: str
    """The digest of the prompt of the query that was reviewed."""
    text: str


class FewShotExample(BaseModel):
    """A reviewer's verdict on whether a `passage` of a response meets the item with the text `item`."""

    source: str
    """The digest of the prompt of the query that was reviewed."""
    item: str
    passage: str
    met: bool


class Guidance(BaseModel):
    """The notes and few-shot examples (`precedents`) for one criterion."""

    notes: list[ReviewerNote] = []
    precedents: list[FewShotExample] = []


def exclude_query_guidance(guidance: Mapping[str, Guidance], prompt: Messages) -> dict[str, Guidance]:
    """Return `guidance`, by criterion ID, without the entries that come from the query with this `prompt`.

    Those would leak the query's labels to the judge, and inflate its measured agreement.
    """
    prompt_digest = compute_digest(prompt)
    filtered_guidance = {}
    for criterion_id, criterion_guidance in guidance.items():
        notes = [note for note in criterion_guidance.notes if note.source != prompt_digest]
        examples = [example for example in criterion_guidance.precedents if example.source != prompt_digest]
        if notes or examples:
            filtered_guidance[criterion_id] = Guidance(notes=notes, precedents=examples)
    return filtered_guidance
