"""The model calls, tokens and cost of a generation: estimated beforehand, or measured afterwards."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, QuerySet, Sum, TextField
from django.db.models.functions import Cast, Length

from apter.generation.estimate import StageUsage, estimate_generation, estimate_linking, estimate_rewriting
from apter.generation.stages import Role
from criteria.selectors.framework import get_released_criteria
from rubrics.models import Generation, Item, Query, Stage
from rubrics.selectors.generation import GenerationSetup, get_instruction_texts
from rubrics.selectors.queries import get_queries_with_items
from workspace.models import Connection, Project

ROLES_BY_PROMPT: dict[str, Role] = {
    "domain_router": "router",
    "router": "router",
    "linker": "router",
    "analyst": "analyst",
    "consolidator": "consolidator",
    "auditor": "auditor",
    "refiner": "refiner",
    "rewriter": "refiner",
}
"""The role whose model receives each prompt template."""


@dataclass(frozen=True)
class CostEstimate:
    """`cost` covers only the models that have prices, and is None if none has."""

    usage: StageUsage
    cost: float | None
    unpriced_model_names: list[str]


class GenerationEstimate(NamedTuple):
    query_count: int
    cost_estimate: CostEstimate


class _PromptSizes(NamedTuple):
    query_count: int
    character_count: int


def estimate_generation_cost(project: Project, queries: QuerySet[Query], setup: GenerationSetup) -> GenerationEstimate:
    """Estimate the cost of generating rubrics for `queries` with `setup`."""
    sizes = _measure_prompts(queries)
    instructions = get_instruction_texts(project)
    criteria = list(get_released_criteria(project).values())
    usage_by_role = estimate_generation(sizes.query_count, sizes.character_count, criteria, setup.config, instructions)
    return GenerationEstimate(sizes.query_count, _compute_cost(usage_by_role, setup.connections_by_role))


def estimate_revision_cost(
    project: Project, kind: str, items: QuerySet[Item], setup: GenerationSetup
) -> GenerationEstimate:
    """Estimate the cost of linking or refreshing `items`, according to `kind`, with `setup`."""
    sizes = _measure_prompts(get_queries_with_items(project, items))
    criteria = list(get_released_criteria(project).values())
    estimate_usage = estimate_linking if kind == Generation.Kind.LINK else estimate_rewriting
    usage_by_role = estimate_usage(items.count(), sizes.query_count, sizes.character_count, criteria)
    return GenerationEstimate(sizes.query_count, _compute_cost(usage_by_role, setup.connections_by_role))


def compute_generation_cost(generation: Generation) -> CostEstimate:
    """Sum the usage of the model calls that `generation` has made, at the current prices."""
    stages = Stage.objects.filter(task__generation=generation)
    totals = stages.order_by().values_list("role").annotate(Count("id"), Sum("input_tokens"), Sum("output_tokens"))
    usage_by_role: dict[Role, StageUsage] = defaultdict(StageUsage)
    for prompt_name, call_count, input_tokens, output_tokens in totals:
        usage_by_role[ROLES_BY_PROMPT[prompt_name]] += StageUsage(call_count, input_tokens, output_tokens)

    connections_by_id = generation.project.connections.in_bulk()
    connections_by_role = {
        role: connections_by_id.get(connection_id, Connection(name="a removed model"))
        for role, connection_id in generation.connection_ids_by_role.items()
    }
    return _compute_cost(usage_by_role, connections_by_role)


def _measure_prompts(queries: QuerySet[Query]) -> _PromptSizes:
    prompt_length = Length(Cast("prompt", TextField()))
    return _PromptSizes(**queries.aggregate(query_count=Count("id"), character_count=Sum(prompt_length, default=0)))


def _compute_cost(
    usage_by_role: Mapping[Role, StageUsage], connections_by_role: Mapping[Role, Connection]
) -> CostEstimate:
    costs = []
    unpriced_model_names = set()
    for role, usage in usage_by_role.items():
        connection = connections_by_role[role]
        cost = connection.compute_cost(usage.prompt_tokens, usage.reply_tokens)
        if cost is None:
            unpriced_model_names.add(connection.name)
        else:
            costs.append(cost)
    return CostEstimate(
        usage=sum(usage_by_role.values(), StageUsage()),
        cost=sum(costs) if costs else None,
        unpriced_model_names=sorted(unpriced_model_names),
    )
