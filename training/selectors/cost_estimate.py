"""An upper estimate of the judge calls, tokens and cost of a run."""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple, cast

from apter.backends.base import build_user_messages, estimate_token_count
from apter.cases import Item
from apter.judge.base import JudgeInput
from apter.judge.modes import ITEMS_PER_CALL, Mode, render_judge_prompt
from apter.taxonomy.classifier import CHECKED_MODE_FRACTION, MIN_MODE_BUDGET
from apter.taxonomy.modes import NO_ANSWER_MODE, Taxonomy
from judging.models import Judge
from rubrics.models import Query
from rubrics.selectors.items import get_items_by_rubric
from training.models import RunPreflight
from workspace.db.batches import iter_chunks

MAX_SAMPLED_QUERIES = 50
OUTPUT_TOKENS_PER_ITEM = {"fast": 1, "array": 3, "reasoned": 80}


class JudgeCostEstimate(NamedTuple):
    rollout_count: int
    call_count: float
    input_tokens: float
    cost: float
    spending_cap: float
    """The lowest cap of the judge's models, or infinity."""


class _CallEstimate(NamedTuple):
    input_tokens: int
    cost: float


def estimate_judge_cost(preflight: RunPreflight, queries: list[Query]) -> JudgeCostEstimate:
    """Extrapolate the cost of judging a whole run from a sample of `queries`.

    Assume that every rollout has the maximum length, every member of the judge is called, and nothing is cached.
    """
    config = preflight.config
    sampled_queries = random.Random(0).sample(queries, min(MAX_SAMPLED_QUERIES, len(queries)))
    items_by_rubric = get_items_by_rubric(query.rubric_id for query in sampled_queries)
    taxonomy = preflight.judge.taxonomy
    taxonomy_items = _get_taxonomy_items(taxonomy.content) if taxonomy else []
    judges = list(_iter_single_model_judges(preflight.judge))

    calls: list[_CallEstimate] = []
    for judge in judges:
        for query in sampled_queries:
            items = taxonomy_items or [
                item.to_case_item() for item in items_by_rubric[query.rubric_id] if not item.item_version.rule
            ]
            calls += _estimate_calls(judge, query, items, config.max_completion_length)

    rollout_count = config.steps * config.rollouts_per_step
    spending_caps = [judge.connection.spending_cap for judge in judges if judge.connection]
    return JudgeCostEstimate(
        rollout_count=rollout_count,
        call_count=len(calls) * rollout_count / len(sampled_queries),
        input_tokens=sum(call.input_tokens for call in calls) * rollout_count / len(sampled_queries),
        cost=sum(call.cost for call in calls) * rollout_count / len(sampled_queries),
        spending_cap=min((cap for cap in spending_caps if cap is not None), default=math.inf),
    )


def _estimate_calls(judge: Judge, query: Query, items: list[Item], rollout_tokens: int) -> Iterator[_CallEstimate]:
    """Estimate each call that `judge` makes for `items` on one rollout that is `rollout_tokens` long."""
    mode = cast(Mode, judge.mode)
    for call_items in iter_chunks(items, ITEMS_PER_CALL.get(mode, 1)):
        prompt = render_judge_prompt(mode, JudgeInput(query.prompt, ""), call_items)
        input_tokens = estimate_token_count(build_user_messages(prompt)) + rollout_tokens
        output_tokens = OUTPUT_TOKENS_PER_ITEM[mode] * len(call_items)
        cost = judge.connection.compute_cost(input_tokens, output_tokens) if judge.connection else None
        yield _CallEstimate(input_tokens, cost or 0)


def _get_taxonomy_items(taxonomy: Taxonomy) -> list[Item]:
    """Return the most items that the classifier checks on one trace: every keyword, and its budget of modes."""
    mode_budget = max(MIN_MODE_BUDGET, round(CHECKED_MODE_FRACTION * len(taxonomy.enabled_modes)))
    checked_modes = [*taxonomy.enabled_modes[:mode_budget], NO_ANSWER_MODE]
    keyword_items = [Item(text=keyword) for keyword in taxonomy.group_by_keyword()]
    return keyword_items + [mode.item for mode in checked_modes]


def _iter_single_model_judges(judge: Judge) -> Iterator[Judge]:
    """Yield `judge` itself, or if it combines others, its members at any depth."""
    if not judge.members:
        yield judge
    for member in judge.members:
        yield from _iter_single_model_judges(member)
