"""Edits the instructions that each generation role receives."""

from django.db import transaction

from apter.generation.stages import Role
from apter.prompts import get_default_instructions
from rubrics.selectors.generation import get_current_instructions
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project
from workspace.models import Project, User


@transaction.atomic
def set_instructions(project: Project, role: Role, text: str, *, actor: User) -> None:
    """Add `text` as a new version of the instructions for `role`, unless it equals the current one.

    The default instructions are stored as empty text. Jobs that have started keep the version that they began with.
    """
    lock_project(project)
    if text == get_default_instructions(role):
        text = ""
    current_instruction = get_current_instructions(project).get(role)
    current_text = current_instruction.text if current_instruction else ""
    if text == current_text:
        return
    number = current_instruction.number + 1 if current_instruction else 1
    project.instructions.create(role=role, number=number, text=text, author=actor)
    record_audit_entry(project, "prompt.edited", actor=actor, role=role, version=number)
