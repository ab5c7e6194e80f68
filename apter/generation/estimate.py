"""Estimates of the calls and tokens of rubric generation, from the real prompts and typical reply lengths."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from apter.backends.base import build_user_messages
from apter.frameworks.criterion import GROUP_FIELDS, Criterion
from apter.generation.pipeline import DraftItem
from apter.generation.recipe import Recipe
from apter.generation.routing import MENU_SIZE, build_menu, filter_by_groups, index_by_label, list_groups
from apter.generation.schemas import MAX_ROUTED
from apter.generation.stages import GenerationContext, Role

CHARACTERS_PER_TOKEN = 4
TYPICAL_REPLY_TOKENS = {
    "domain_router": 10,
    "router": 40,
    "analyst": 200,
    "consolidator": 20,
    "auditor": 70,
    "refiner": 90,
    "linker": 15,
    "rewriter": 40,
}
TYPICAL_ITEM = DraftItem(text="x" * 110, importance=1, criterion="x" * 30)


@dataclass(frozen=True)
class StageUsage:
    """The total calls and tokens of some stages."""

    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0

    def __add__(self, other: "StageUsage") -> "StageUsage":
        return StageUsage(
            self.calls + other.calls, self.prompt_tokens + other.prompt_tokens, self.reply_tokens + other.reply_tokens
        )


def estimate_generation(
    query_count: int,
    character_count: int,
    framework: Sequence[Criterion],
    recipe: Recipe,
    instructions: Mapping[str, str],
) -> dict[Role, StageUsage]:
    """Estimate, by role, the usage of `build_rubric` for `query_count` queries with `character_count` in total.

    It assumes that the auditor finds a defect in every rubric.
    """
    if recipe.method == "generic" or not query_count:
        return {}
    if recipe.method != "framework":
        framework = []
    estimator = _Estimator(query_count, character_count, instructions)
    criteria = index_by_label(framework[:MAX_ROUTED])
    items = [TYPICAL_ITEM] * MAX_ROUTED

    usage: dict[Role, StageUsage] = {}
    if framework:
        narrowing = estimator.estimate_narrowing(framework)
        menu = build_menu(index_by_label(narrowing.candidates))
        usage["router"] = narrowing.usage + estimator.estimate_stage("router", query_count, menu=menu)
    analyst_calls = query_count * recipe.analysts
    usage["analyst"] = estimator.estimate_stage("analyst", analyst_calls, criteria=criteria, analyst_index=0)
    if recipe.analysts > 1:
        usage["consolidator"] = estimator.estimate_stage("consolidator", query_count, items=items * recipe.analysts)
    usage["auditor"] = estimator.estimate_stage(
        "auditor", query_count, items=items, criteria=criteria, show_examples=True
    )
    if recipe.refine:
        usage["refiner"] = estimator.estimate_stage("refiner", query_count, criteria=criteria, items=items, defects={})
    return usage


def estimate_linking(
    item_count: int, query_count: int, character_count: int, framework: Sequence[Criterion]
) -> dict[Role, StageUsage]:
    """Estimate the usage of `link_items` for `item_count` items of `query_count` queries with `character_count`."""
    estimator = _Estimator(query_count, character_count, instructions={})
    narrowing = estimator.estimate_narrowing(framework)
    menu = build_menu(index_by_label(narrowing.candidates))
    linker_usage = estimator.estimate_stage("linker", item_count, menu=menu, item=TYPICAL_ITEM.text)
    return {"router": narrowing.usage + linker_usage}


def estimate_rewriting(
    item_count: int, query_count: int, character_count: int, framework: Sequence[Criterion]
) -> dict[Role, StageUsage]:
    """Estimate the usage of `refresh_items` for `item_count` items of `query_count` queries with `character_count`."""
    estimator = _Estimator(query_count, character_count, instructions={})
    criteria = index_by_label(framework[:1])
    usage = estimator.estimate_stage("rewriter", item_count, criteria=criteria, items=[TYPICAL_ITEM], is_penalty=False)
    return {"refiner": usage}


class _NarrowingEstimate(NamedTuple):
    """The `usage` of `narrow_criteria`, and about as many `candidates` as it would return."""

    usage: StageUsage
    candidates: Sequence[Criterion]


class _Estimator:
    """Estimates stages for `query_count` queries by rendering their prompts with an empty query."""

    def __init__(self, query_count: int, character_count: int, instructions: Mapping[str, str]) -> None:
        self._query_count = query_count
        self._mean_query_length = character_count / max(1, query_count)
        self._context = GenerationContext(build_user_messages(""), models={}, instructions=instructions)

    def estimate_stage(self, template_name: str, call_count: int, **variables: object) -> StageUsage:
        """Estimate `call_count` calls with the prompt `template_name`, rendered with `variables`."""
        prompt_length = len(self._context.render_prompt(template_name, **variables)) + self._mean_query_length
        prompt_tokens = round(call_count * prompt_length / CHARACTERS_PER_TOKEN)
        return StageUsage(call_count, prompt_tokens, call_count * TYPICAL_REPLY_TOKENS[template_name])

    def estimate_narrowing(self, framework: Sequence[Criterion]) -> _NarrowingEstimate:
        """Estimate `narrow_criteria`, assuming that the router selects one domain and two groups per lower level."""
        usage = StageUsage()
        candidates = framework
        for level in GROUP_FIELDS:
            group_names = list_groups(level, candidates)
            if group_names:
                usage += self.estimate_stage("domain_router", self._query_count, domains=group_names)
                selected_count = 1 if level == "domain" else 2
                candidates = filter_by_groups(level, group_names[:selected_count], candidates)
        chunk_count = math.ceil(len(candidates) / MENU_SIZE)
        if chunk_count > 1:
            chunk = candidates[: len(candidates) // chunk_count]
            menu = build_menu(index_by_label(chunk))
            usage += self.estimate_stage("router", self._query_count * chunk_count, menu=menu)
            candidates = candidates[: chunk_count * MAX_ROUTED]
        return _NarrowingEstimate(usage, candidates)
