"""Grouping texts by meaning, with one short model call for each text."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import ConfigDict, create_model

from apter.backends.base import Model
from apter.backends.scheduler import Task, gather
from apter.backends.structured import StructuredReply, generate_structured
from apter.errors import ApterError
from apter.prompts import render_prompt
from apter.review.overlap import extract_terms

MAX_CANDIDATES = 20
MAX_TOKENS = 128
NO_CHOICE = "none"

Link = tuple[str, str]
"""A text, and the text that the model chose as nearest to it."""


def find_nearest_text(model: Model, text: str, others: Sequence[str], relation: str) -> Task[str | None]:
    """Ask `model` which of `others` has `relation` to `text`. Return None if it chooses none.

    `relation` completes the prompt's question. Only the `MAX_CANDIDATES` lexically most similar texts are offered.
    """
    candidates = sorted(others, key=lambda other: -compute_similarity(text, other))[:MAX_CANDIDATES]
    if not candidates:
        return None
    choice_type: Any = Literal[tuple(dict.fromkeys([*candidates, NO_CHOICE]))]
    schema: Any = create_model("Choice", __config__=ConfigDict(extra="forbid"), choice=choice_type)
    prompt = render_prompt("nearest", text=text, candidates=sorted(candidates), relation=relation)
    result: StructuredReply[Any] = yield from generate_structured(model, prompt, schema, MAX_TOKENS)
    if result.value:
        return result.value.choice if result.value.choice in candidates else None
    if not result.reply.text:
        raise ApterError(f"The model did not compare the modes. {result.reply.error}")
    return None


def find_links(model: Model, texts: Sequence[str], relation: str) -> Task[list[Link]]:
    """Link each of `texts` to the nearest other one under `relation`, where `model` finds one."""
    nearest_texts = yield from gather(
        find_nearest_text(model, text, [other for other in texts if other != text], relation) for text in texts
    )
    return [(text, nearest) for text, nearest in zip(texts, nearest_texts, strict=True) if nearest]


def group_linked_texts(texts: Sequence[str], links: Sequence[Link], target_group_count: int) -> list[list[str]]:
    """Merge `texts` along `links` until `target_group_count` groups remain, or there are no more links.

    Mutual links are applied first, and then the others. Within each kind, the most similar texts are merged first.
    """
    link_set = set(links)

    def get_link_rank(link: Link) -> tuple[bool, float]:
        source, target = link
        is_one_way = (target, source) not in link_set
        return is_one_way, -compute_similarity(source, target)

    # Each group is identified by one of its texts.
    group_by_text = {text: text for text in texts}
    group_count = len(texts)
    for source, target in sorted(links, key=get_link_rank):
        if group_count <= target_group_count:
            break
        source_group = group_by_text[source]
        target_group = group_by_text[target]
        if source_group != target_group:
            group_by_text = {
                text: target_group if group == source_group else group for text, group in group_by_text.items()
            }
            group_count -= 1

    texts_by_group = defaultdict(list)
    for text, group in group_by_text.items():
        texts_by_group[group].append(text)
    return list(texts_by_group.values())


def compute_similarity(first: str, second: str) -> float:
    """Compute the Jaccard similarity of the terms in `first` and `second`."""
    first_terms = extract_terms(first)
    second_terms = extract_terms(second)
    all_terms = first_terms | second_terms
    return len(first_terms & second_terms) / len(all_terms) if all_terms else 0.0
