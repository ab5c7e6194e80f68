"""Imports many criteria at once, from a file or a built-in template."""

from collections.abc import Sequence

from apter.errors import InvalidInputError
from apter.frameworks.criterion import Criterion
from apter.frameworks.diff import Difference
from apter.frameworks.reading import TEMPLATE_NAMES, load_framework
from criteria.actions.history import track_draft_changes
from criteria.models import CONTENT_FIELDS, Level, Node
from criteria.selectors.framework import GROUP_FIELDS, compute_criteria_digest, get_draft_criteria, get_draft_tree
from criteria.selectors.import_plan import plan_import
from workspace.models import Project, User

_UPDATED_FIELDS = [*CONTENT_FIELDS, "parent", "position", "retired", "revision", "model_generated"]
_BATCH_SIZE = 500


def import_criteria(
    project: Project,
    rows: Sequence[Criterion],
    source: str,
    *,
    actor: User | None,
    retire_rest: bool = False,
    model_generated: bool = False,
    expected_digest: str | None = None,
) -> list[Difference]:
    """Apply the changes that `plan_import` computes for `rows` and `retire_rest`, and return them.

    `source` names the origin in each criterion's history. `expected_digest` is the digest of the draft that a
    preview was computed from: the import is rejected if the draft has changed since.
    """
    with track_draft_changes(project, "imported", f"From {source}", actor=actor):
        if expected_digest is not None and expected_digest != compute_criteria_digest(get_draft_criteria(project)):
            raise InvalidInputError("The draft has changed since this preview. Here is a new one.")
        differences = plan_import(project, rows, retire_rest=retire_rest)
        _apply_differences(project, differences, model_generated=model_generated)
        if retire_rest:
            _retire_empty_groups(project)
    return differences


def add_framework_template(project: Project, name: str, *, actor: User) -> int:
    """Add the criteria of the template `name` that `project` has never had, and return their count."""
    if name not in TEMPLATE_NAMES:
        raise InvalidInputError(f"There is no template named “{name}”.")
    used_codes = set(project.nodes.values_list("code", flat=True))
    new_criteria = [criterion for criterion in load_framework(name) if criterion.id not in used_codes]
    source = f"the model-generated {name} template"
    differences = import_criteria(project, new_criteria, source, actor=actor, model_generated=True)
    return len(differences)


def _apply_differences(project: Project, differences: list[Difference], *, model_generated: bool) -> None:
    """Create, update or retire the node of each criterion in `differences`."""
    groups = _GroupIndex(project)
    nodes_by_code = {node.code: node for node in project.nodes.filter(level=Level.CRITERION)}
    updated_nodes = []
    new_nodes = []
    for difference in differences:
        code = difference.criterion.id
        if code in nodes_by_code:
            node = nodes_by_code[code]
            node.revision += 1
            updated_nodes.append(node)
        else:
            node = Node(project=project, level=Level.CRITERION, code=code)
            new_nodes.append(node)
        if node.retired:
            node.successors.clear()
        node.retired = difference.new is None
        if difference.new:
            groups.set_parent(node, difference.new)
            for field in CONTENT_FIELDS:
                setattr(node, field, getattr(difference.new, field))
            # A move alone does not count as an expert's edit.
            node.model_generated = model_generated or (node.model_generated and difference.kind == "moved")
    Node.objects.bulk_create(
        updated_nodes, _BATCH_SIZE, update_conflicts=True, unique_fields=["id"], update_fields=_UPDATED_FIELDS
    )
    Node.objects.bulk_create(new_nodes, _BATCH_SIZE)


def _retire_empty_groups(project: Project) -> None:
    group_ids = set()
    used_group_ids: set[int] = set()
    for entry in get_draft_tree(project):
        if entry.node.is_criterion:
            used_group_ids.update(group.id for group in entry.ancestors)
        else:
            group_ids.add(entry.node.id)
    Node.objects.filter(id__in=group_ids - used_group_ids).update(retired=True)


class _GroupIndex:
    """Finds or creates the groups on a criterion's path."""

    def __init__(self, project: Project) -> None:
        active_nodes = project.nodes.filter(retired=False)
        self._project = project
        self._last_position = max((node.position for node in active_nodes), default=0)
        self._nodes_by_key = {(node.parent_id, node.level, node.name.casefold()): node for node in active_nodes}

    def set_parent(self, node: Node, criterion: Criterion) -> None:
        """Put `node` last in the innermost group of `criterion`, unless it is in that group already."""
        self._last_position += 1
        parent_id = None
        for level, field in GROUP_FIELDS.items():
            group_name = getattr(criterion, field)
            if group_name:
                parent_id = self._ensure_group(parent_id, level, group_name).id
        if node.parent_id != parent_id:
            node.parent_id = parent_id
            node.position = self._last_position

    def _ensure_group(self, parent_id: int | None, level: Level, name: str) -> Node:
        key = (parent_id, level, name.casefold())
        if key not in self._nodes_by_key:
            self._nodes_by_key[key] = self._project.nodes.create(
                level=level, name=name, parent_id=parent_id, position=self._last_position
            )
        return self._nodes_by_key[key]
