"""Creates, accepts and rejects proposed changes to the framework."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction

from apter.errors import InvalidInputError
from criteria.actions import draft
from criteria.models import CONTENT_FIELDS, Level, Node, Proposal
from workspace.actions.audit import record_audit_entry
from workspace.models import Project, User

ERROR_DOMAIN_NAME = "Reasoning errors"
"""The domain that receives an accepted criterion whose proposal names a new group."""


@transaction.atomic
def create_proposal(project: Project, kind: str, note: str, *, actor: User | None, **fields: Any) -> Proposal:
    """Create a proposal of `kind`. `fields` holds values for the other fields of Proposal.

    Content that equals the criterion's current content is not stored, so that accepting the proposal later does not
    undo another edit.
    """
    criterion = fields.get("criterion")
    if criterion:
        for field in CONTENT_FIELDS:
            if field in fields and fields[field] == getattr(criterion, field):
                del fields[field]
    proposal = project.proposals.create(kind=kind, note=note, author=actor, **fields)
    record_audit_entry(project, "proposal.made", actor=actor, proposal=proposal.id)
    return proposal


def submit_proposal(
    project: Project,
    kind: str,
    note: str,
    criterion: Node | None,
    *,
    actor: User,
    cases: Sequence[dict[str, str]] = (),
    **values: Any,
) -> Proposal:
    """Create a member's proposal, which must be complete enough to accept as it is.

    `values` holds the `name`, `definition` and `target`, as far as `kind` uses them.
    """
    fields = _resolve_values(Proposal(kind=kind, criterion=criterion), values)
    return create_proposal(project, kind, note, actor=actor, criterion=criterion, cases=list(cases), **fields)


def propose_rewording(
    project: Project, code: str, note: str, cases: list[dict[str, str]], *, actor: User | None
) -> Proposal | None:
    """Propose to reword the criterion `code`, or return the identical open proposal if there is one.

    Return None if the criterion is not in the draft.
    """
    criterion = project.nodes.filter(level=Level.CRITERION, code=code, retired=False).first()
    if not criterion:
        return None
    duplicate = criterion.proposals.filter(state=Proposal.State.OPEN, author=actor, note=note, cases=cases).first()
    if duplicate:
        return duplicate
    return create_proposal(project, Proposal.Kind.REWORD, note, actor=actor, criterion=criterion, cases=cases)


@transaction.atomic
def accept_proposal(proposal: Proposal, *, actor: User, revision: int | None = None, **values: Any) -> None:
    """Apply `proposal` to the draft. `values` overrides its `name`, `definition` and `target`.

    `revision` is the revision of the criterion that the expert saw. If it is given, a rewording checks it.
    """
    _close_proposal(proposal, Proposal.State.ACCEPTED, actor)
    content = _resolve_values(proposal, values)
    target = content.pop("target", None)
    node = proposal.criterion
    note = f"Proposed: {proposal.note}"
    if not node:
        parent = target or _ensure_error_group(proposal, actor)
        content["weight"] = -1 if proposal.mode else 1
        proposal.criterion = draft.add_node(proposal.project, Level.CRITERION, parent, note, actor=actor, **content)
        proposal.save(update_fields=["criterion"])
    elif proposal.kind == Proposal.Kind.REWORD:
        if all(getattr(node, field) == value for field, value in content.items()):
            raise InvalidInputError("This would change nothing. Edit the name or the scope, or reject the proposal.")
        expected_revision = node.revision if revision is None else revision
        draft.edit_node(node, expected_revision, node.parent, note, actor=actor, **content)
    elif target:
        draft.merge_criterion(node, target, note=note, actor=actor)
    else:
        draft.retire_node(node, note, actor=actor)


@transaction.atomic
def reject_proposal(proposal: Proposal, *, actor: User) -> None:
    _close_proposal(proposal, Proposal.State.REJECTED, actor)


def _resolve_values(proposal: Proposal, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the validated values that the kind of `proposal` uses, from `overrides` or else from `proposal`."""
    if proposal.kind == Proposal.Kind.RETIRE:
        return {}
    target = overrides["target"] if "target" in overrides else proposal.target
    if proposal.kind == Proposal.Kind.MERGE:
        if not target or not target.is_criterion or target == proposal.criterion:
            raise InvalidInputError("target: A merge needs another criterion to merge into.")
        return {"target": target}

    values = {field: overrides.get(field, value) for field, value in proposal.proposed_content.items()}
    for field, value in values.items():
        if not value:
            raise InvalidInputError(f"{field}: This field is required.")
    if proposal.kind == Proposal.Kind.ADD:
        has_parent = not target.is_criterion if target else bool(proposal.group)
        if not has_parent:
            raise InvalidInputError("target: A new criterion needs a group to belong under.")
        values["target"] = target
    return values


def _ensure_error_group(proposal: Proposal, actor: User) -> Node:
    """Find or add the capability `proposal.group` in the domain ERROR_DOMAIN_NAME."""
    domain = _ensure_group(proposal.project, None, Level.DOMAIN, ERROR_DOMAIN_NAME, actor)
    return _ensure_group(proposal.project, domain, Level.CAPABILITY, proposal.group, actor)


def _ensure_group(project: Project, parent: Node | None, level: Level, name: str, actor: User) -> Node:
    existing_group = project.nodes.filter(parent=parent, level=level, name__iexact=name, retired=False).first()
    return existing_group or draft.add_node(project, level, parent, actor=actor, name=name)


def _close_proposal(proposal: Proposal, state: str, actor: User) -> None:
    """Set the final `state` of `proposal`. The conditional update lets only one of two concurrent decisions win."""
    open_proposal = Proposal.objects.filter(id=proposal.id, state=Proposal.State.OPEN)
    if not open_proposal.update(state=state, decided_by=actor):
        raise InvalidInputError("This proposal has been decided already.")
    record_audit_entry(proposal.project, f"proposal.{state}", actor=actor, proposal=proposal.id)
