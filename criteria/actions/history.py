"""Records the history of each criterion as the draft changes."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from apter.frameworks.diff import diff_criteria
from criteria.models import Change
from criteria.selectors.framework import get_draft_criteria
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project
from workspace.models import Project, User


@contextmanager
def track_draft_changes(project: Project, action: str, note: str = "", *, actor: User | None) -> Iterator[None]:
    """Run the block in a transaction with `project` locked, then write the audit entry `framework.<action>`.

    Every criterion that the block changed, directly or through one of its groups, gets a Change with `note`.
    """
    with transaction.atomic():
        lock_project(project)
        old_criteria = get_draft_criteria(project)
        yield
        differences = diff_criteria(old_criteria, get_draft_criteria(project))
        node_ids_by_code = dict(project.nodes.values_list("code", "id"))
        changes = [
            Change(
                node_id=node_ids_by_code[difference.criterion.id],
                old=difference.old.model_dump() if difference.old else None,
                new=difference.new.model_dump() if difference.new else None,
                note=note,
                author=actor,
            )
            for difference in differences
        ]
        Change.objects.bulk_create(changes, batch_size=500)
        changed_codes = [difference.criterion.id for difference in differences]
        record_audit_entry(project, f"framework.{action}", actor=actor, criteria=changed_codes)
