"""Changes to single nodes of the draft tree. A `content` argument holds values for CONTENT_FIELDS."""

from collections.abc import Mapping, Sequence
from typing import Literal

from django.db.models import Max

from apter.errors import InvalidInputError
from apter.frameworks.criterion import MAX_CRITERIA
from criteria.actions.history import track_draft_changes
from criteria.models import Level, Node
from criteria.selectors.framework import get_subtree, iter_unused_ids
from workspace.models import Project, User

MovePosition = Literal["before", "after", "into"]


def add_node(
    project: Project, level: int, parent: Node | None, note: str = "", *, actor: User, **content: object
) -> Node:
    """Add a node of `level` as the last child of `parent`, which is None for a domain."""
    with track_draft_changes(project, "added", note, actor=actor):
        return _create_node(project, level, parent, content)


def edit_node(
    node: Node, expected_revision: int, parent: Node | None, note: str = "", *, actor: User, **content: object
) -> Node:
    """Set the `content` and `parent` of `node`, unless its revision is no longer `expected_revision`."""
    with track_draft_changes(node.project, "edited", note, actor=actor):
        node = _reload_active_node(node)
        if node.revision != expected_revision:
            raise InvalidInputError(
                f"Someone else changed “{node.name}” while you were editing. Saving again replaces their version."
            )
        _set_content(node, content)
        _set_parent(node, parent)
        node.revision += 1
        node.model_generated = False
        node.save()
    return node


def move_node(node: Node, position: MovePosition, target: Node, *, actor: User) -> None:
    """Move `node` before or after `target`, or into it as its last child."""
    with track_draft_changes(node.project, "moved", actor=actor):
        node = _reload_active_node(node)
        target = _reload_active_node(target)
        parent = target if position == "into" else target.parent
        if node.parent != parent:
            node.revision += 1
        _set_parent(node, parent)
        node.save()

        siblings = list(node.project.nodes.filter(parent=parent, retired=False).exclude(id=node.id))
        if target not in siblings:
            siblings.append(node)
        elif position == "after":
            siblings.insert(siblings.index(target) + 1, node)
        else:
            siblings.insert(siblings.index(target), node)
        _save_order(siblings)


def retire_node(node: Node, note: str = "", *, actor: User) -> None:
    """Retire `node` and all its descendants."""
    with track_draft_changes(node.project, "retired", note, actor=actor):
        subtree = get_subtree(_reload_active_node(node))
        Node.objects.filter(id__in=[subtree_node.id for subtree_node in subtree]).update(retired=True)


def restore_criterion(node: Node, *, actor: User) -> None:
    """Reactivate the retired criterion `node`, with its groups, and unlink its successors."""
    with track_draft_changes(node.project, "restored", "Restored", actor=actor):
        restored_node = _restore_with_ancestors(Node.objects.get(id=node.id))
        restored_node.successors.clear()


def merge_criterion(node: Node, target: Node, note: str = "", *, actor: User) -> None:
    """Retire the criterion `node`, with the criterion `target` as its successor."""
    history_note = f"Merged {node.code} into {target.code}. {note}".strip()
    with track_draft_changes(node.project, "merged", history_note, actor=actor):
        node = _reload_active_node(node)
        target = _reload_active_node(target)
        if node == target or not node.is_criterion or not target.is_criterion:
            raise InvalidInputError(
                f"A criterion can only be merged into another criterion, not “{node.name}” into “{target.name}”."
            )
        node.retired = True
        node.save()
        node.successors.set([target])


def split_criterion(node: Node, parts: Sequence[Mapping[str, object]], *, actor: User) -> None:
    """Retire the criterion `node`, and add a successor at its position for each name and definition in `parts`."""
    with track_draft_changes(node.project, "split", f"Split {node.code}", actor=actor):
        node = _reload_active_node(node)
        # Retire it first, so that a part can reuse its name.
        node.retired = True
        node.save()
        successors = [
            _create_node(node.project, node.level, node.parent, {"weight": node.weight, **part}) for part in parts
        ]
        Node.objects.filter(id__in=[successor.id for successor in successors]).update(position=node.position)
        node.successors.set(successors)


def _reload_active_node(node: Node) -> Node:
    """Read `node` again under the project lock. Raise InvalidInputError if it is retired."""
    active_node = Node.objects.filter(id=node.id, retired=False).first()
    if not active_node:
        raise InvalidInputError(f"{node.name} has been retired meanwhile.")
    return active_node


def _create_node(project: Project, level: int, parent: Node | None, content: Mapping[str, object]) -> Node:
    node = Node(project=project, level=level)
    _set_content(node, content)
    if node.is_criterion:
        criterion_count = project.nodes.filter(level=level, retired=False).count()
        if criterion_count >= MAX_CRITERIA:
            raise InvalidInputError(f"A framework holds at most {MAX_CRITERIA:,} criteria.")
        node.code = next(iter_unused_ids(project))
    _set_parent(node, parent)
    node.save()
    return node


def _set_content(node: Node, content: Mapping[str, object]) -> None:
    """Validate and assign `content`, without saving. A group takes only the name."""
    # Read before `content` replaces the stored definition.
    is_scope_required = node.is_scope_required
    for field, value in content.items():
        if node.is_criterion or field == "name":
            setattr(node, field, value)
    if not node.name:
        raise InvalidInputError(f"A {Level(node.level).label.lower()} needs a `name`.")
    if is_scope_required and not node.definition:
        raise InvalidInputError(f"The criterion “{node.name}” needs a scope (`definition`).")
    if node.weight == 0:
        raise InvalidInputError(f"The weight of “{node.name}” cannot be 0.")


def _set_parent(node: Node, parent: Node | None) -> None:
    """Check that `node` can be a child of `parent`. If it is not one yet, make it the last, without saving."""
    level_name = Level(node.level).label.lower()
    if parent and _reload_active_node(parent).level >= node.level:
        raise InvalidInputError(f"A {level_name} cannot go there: “{parent.name}” is not at a higher level.")
    if not parent and node.level != Level.DOMAIN:
        raise InvalidInputError(f"A {level_name} cannot go there: only a domain has no parent.")

    siblings = node.project.nodes.filter(parent=parent, retired=False).exclude(id=node.id)
    sibling_names = {name.casefold() for name in siblings.values_list("name", flat=True)}
    if node.name.casefold() in sibling_names:
        raise InvalidInputError(f"“{node.name}” is already the name of something in that group.")

    if not node.id or node.parent != parent:
        max_position = siblings.aggregate(max_position=Max("position", default=0))["max_position"]
        node.parent = parent
        node.position = max_position + 1


def _save_order(siblings: list[Node]) -> None:
    """Store the index of each node in `siblings` as its position."""
    moved_nodes = []
    for index, sibling in enumerate(siblings):
        if sibling.position != index:
            sibling.position = index
            moved_nodes.append(sibling)
    Node.objects.bulk_update(moved_nodes, ["position"], batch_size=200)


def _restore_with_ancestors(node: Node) -> Node:
    """Reactivate `node` and its ancestors, and return it. An active group of the same name replaces a retired one."""
    if not node.retired:
        return node
    parent = _restore_with_ancestors(node.parent) if node.parent else None
    if not node.is_criterion:
        active_groups = node.project.nodes.filter(parent=parent, level=node.level, retired=False)
        replacement = active_groups.filter(name__iexact=node.name).first()
        if replacement:
            return replacement
    node.retired = False
    _set_parent(node, parent)
    node.save()
    return node
