"""Reads of the draft tree, its releases and its criterion IDs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from apter.cases import ANY_ERROR_ITEM
from apter.errors import InvalidInputError
from apter.frameworks.criterion import Criterion, generate_unused_ids
from apter.text import compute_digest
from criteria.models import Level, Node, Release
from workspace.models import Project

UNASSIGNED = "Unassigned"
"""The name shown for an item that has no criterion."""
GROUP_FIELDS = {Level.DOMAIN: "domain", Level.SUBDOMAIN: "subdomain", Level.CAPABILITY: "capability"}
"""The field of `Criterion` that holds the name of the group at each level."""


@dataclass(frozen=True)
class TreeEntry:
    """A node with its ancestors, outermost first."""

    node: Node
    ancestors: tuple[Node, ...]

    @property
    def path(self) -> str:
        return " › ".join(node.name for node in (*self.ancestors, self.node))

    def to_criterion(self) -> Criterion:
        node = self.node
        group_names = {GROUP_FIELDS[Level(group.level)]: group.name for group in self.ancestors}
        return Criterion(
            id=node.code,
            name=node.name,
            definition=node.definition,
            weight=node.weight,
            met_example=node.met_example,
            unmet_example=node.unmet_example,
            **group_names,
        )


def get_draft_tree(project: Project) -> list[TreeEntry]:
    """Return the active nodes of `project` in depth-first order."""
    children_by_parent_id = defaultdict(list)
    for node in project.nodes.filter(retired=False):
        children_by_parent_id[node.parent_id].append(node)

    def walk_children(ancestors: tuple[Node, ...]) -> Iterator[TreeEntry]:
        parent_id = ancestors[-1].id if ancestors else None
        for child in children_by_parent_id[parent_id]:
            yield TreeEntry(child, ancestors)
            yield from walk_children((*ancestors, child))

    return list(walk_children(()))


def get_subtree(node: Node) -> list[Node]:
    """Return `node` and its active descendants."""
    return [entry.node for entry in get_draft_tree(node.project) if node in (entry.node, *entry.ancestors)]


def require_active_node(project: Project, node_id: int | None, field_name: str) -> Node | None:
    """Return the node `node_id`, or None for None. Raise InvalidInputError for `field_name` if it is not active."""
    if node_id is None:
        return None
    node = project.nodes.filter(id=node_id, retired=False).first()
    if node is None:
        raise InvalidInputError(f"{field_name}: The draft has no node {node_id}.")
    return node


def get_draft_criteria(project: Project) -> list[Criterion]:
    return [entry.to_criterion() for entry in get_draft_tree(project) if entry.node.is_criterion]


def get_latest_release(project: Project) -> Release | None:
    return project.releases.first()


def get_released_criteria(project: Project) -> dict[str, Criterion]:
    """Return the criteria of the latest release by ID, or an empty dict if `project` has no release."""
    release = get_latest_release(project)
    return release.criteria if release else {}


def compute_criteria_digest(criteria: list[Criterion]) -> str:
    """Hash `criteria`, so that an action can detect that the draft has changed since a preview."""
    return compute_digest([criterion.model_dump() for criterion in criteria])


def get_successors_in_release(release: Release, codes: Iterable[str]) -> dict[str, list[Criterion]]:
    """Map each criterion ID in `codes` to the criteria that represent it in `release`.

    These are the criterion itself, or those that it was merged or split into, or none if it was only retired.
    """
    successor_codes = defaultdict(list)
    replaced_nodes = release.project.nodes.exclude(successors=None)
    for code, successor_code in replaced_nodes.values_list("code", "successors__code"):
        successor_codes[code].append(successor_code)

    def resolve_code(code: str) -> list[Criterion]:
        if code in release.criteria:
            return [release.criteria[code]]
        successors = []
        for successor_code in successor_codes[code]:
            successors.extend(resolve_code(successor_code))
        return list(dict.fromkeys(successors))

    return {code: resolve_code(code) for code in codes}


def get_criterion_names(project: Project) -> dict[str, str]:
    """Return the name, by ID, of every criterion that `project` has had and of every mode of its taxonomy."""
    names = {"": UNASSIGNED, ANY_ERROR_ITEM.criterion: "Any error"}
    names.update(project.reserved_ids.exclude(name="").values_list("code", "name"))
    names.update(project.nodes.filter(level=Level.CRITERION).values_list("code", "name"))
    return names


def iter_unused_ids(project: Project, *excluded_ids: str) -> Iterator[str]:
    """Yield criterion IDs that `project` has neither used nor reserved, and that are not in `excluded_ids`."""
    node_codes = project.nodes.values_list("code", flat=True)
    reserved_codes = project.reserved_ids.values_list("code", flat=True)
    return generate_unused_ids({*node_codes, *reserved_codes, *excluded_ids})
