"""Routing: the selection of the criteria that are relevant to a query."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from apter.backends.scheduler import Task, gather
from apter.frameworks.criterion import GROUP_FIELDS, Criterion
from apter.generation import schemas
from apter.generation.stages import GenerationContext
from apter.prompts import collapse_whitespace

MENU_SIZE = 150
"""The maximum number of options in one prompt."""
SUBGROUP_ROUTING_THRESHOLD = 60
"""The number of criteria above which the router also selects groups below the domain."""
MAX_MENU_SIZE_WITH_DEFINITIONS = 30

CriteriaByLabel = dict[str, Criterion]


class MenuEntry(NamedTuple):
    label: str
    definition: str


def index_by_label(criteria: Sequence[Criterion]) -> CriteriaByLabel:
    """Key `criteria` by name, followed by the ID if the name is not unique. Models select names better than IDs."""
    names = [collapse_whitespace(criterion.name) for criterion in criteria]
    name_counts = Counter(names)
    criteria_by_label = {}
    for name, criterion in zip(names, criteria, strict=True):
        label = name if name_counts[name] == 1 else f"{name} ({criterion.id})"
        criteria_by_label[label] = criterion
    return criteria_by_label


def build_menu(criteria_by_label: CriteriaByLabel) -> dict[str, list[MenuEntry]]:
    """Group `criteria_by_label` by path in the framework's tree, for a prompt. A long menu omits the definitions."""
    include_definitions = len(criteria_by_label) <= MAX_MENU_SIZE_WITH_DEFINITIONS
    menu = defaultdict(list)
    for label, criterion in criteria_by_label.items():
        definition = criterion.definition if include_definitions else ""
        menu[" > ".join(criterion.path)].append(MenuEntry(label, definition))
    return menu


def route_query(context: GenerationContext, framework: Sequence[Criterion]) -> Task[list[Criterion]]:
    """Return the criteria of `framework` that the router selects for the query of `context`."""
    candidates = yield from narrow_criteria(context, framework)
    if not candidates:
        return []
    return (yield from _select_criteria(context, candidates))


def list_groups(level: str, criteria: Sequence[Criterion]) -> tuple[str, ...]:
    """Return the distinct values of the group field `level` in `criteria`, or none if the router should skip it."""
    if level != "domain" and len(criteria) <= SUBGROUP_ROUTING_THRESHOLD:
        return ()
    names = (getattr(criterion, level) for criterion in criteria)
    group_names = tuple(dict.fromkeys(name for name in names if name))
    return group_names if 1 < len(group_names) <= MENU_SIZE else ()


def filter_by_groups(level: str, group_names: Sequence[str], criteria: Sequence[Criterion]) -> list[Criterion]:
    """Return the `criteria` whose group field `level` is one of `group_names`, or is empty."""
    return [criterion for criterion in criteria if getattr(criterion, level) in ("", *group_names)]


def narrow_criteria(context: GenerationContext, criteria: Sequence[Criterion]) -> Task[Sequence[Criterion]]:
    """Reduce `criteria` to at most `MENU_SIZE` candidates for the query of `context`.

    The router first selects groups at each level of the tree. If too many criteria remain, it selects from each chunk.
    """
    for level in GROUP_FIELDS:
        group_names = list_groups(level, criteria)
        if group_names:
            schema = schemas.build_domains_schema(group_names)
            output = yield from context.run_stage("router", schema, "domain_router", domains=group_names)
            criteria = filter_by_groups(level, output.domains, criteria)
    while len(criteria) > MENU_SIZE:
        chunks = [criteria[start : start + MENU_SIZE] for start in range(0, len(criteria), MENU_SIZE)]
        selections = yield from gather(_select_criteria(context, chunk) for chunk in chunks)
        criteria = [criterion for selection in selections for criterion in selection]
    return criteria


def _select_criteria(context: GenerationContext, criteria: Sequence[Criterion]) -> Task[list[Criterion]]:
    """Have the router select from `criteria`, in one call."""
    criteria_by_label = index_by_label(criteria)
    schema = schemas.build_routing_schema(tuple(criteria_by_label))
    output = yield from context.run_stage("router", schema, menu=build_menu(criteria_by_label))
    return [criteria_by_label[label] for label in dict.fromkeys(output.criteria)]
