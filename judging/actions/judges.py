"""Creating judges, and choosing the active one."""

from collections.abc import Sequence
from itertools import count

from django.db import transaction

from apter.errors import InvalidInputError
from apter.judge import Mode
from judging.models import Judge
from judging.selectors.judge_choices import JudgeChoice
from workspace.actions.audit import record_audit_entry
from workspace.actions.connections import set_default_connection
from workspace.actions.projects import lock_project
from workspace.models import Connection, Project, User

MAX_MEMBER_COUNT = 9
MIN_CASCADE_CONFIDENCE = 0.51
MAX_JUDGE_NAME_LENGTH = 190
"""Leaves space in the column for a version suffix."""


def resolve_judge_choice(choice: JudgeChoice) -> Judge:
    """Return the judge that `choice` stands for. A connection's judge is created when it is first chosen."""
    if isinstance(choice.source, Judge):
        return choice.source
    return get_or_create_judge(choice.source, choice.mode)


@transaction.atomic
def get_or_create_judge(connection: Connection, mode: Mode | None = None) -> Judge:
    """Return the judge for the current settings of `connection` in `mode`. Changed settings create a new judge."""
    project = connection.project
    lock_project(project)
    mode = mode or connection.mode
    configuration = {
        "connection": connection,
        "model": connection.model,
        "base_url": connection.base_url,
        "revision": connection.spec.capabilities.revision,
        "mode": mode,
    }
    existing_judge = project.judges.filter(parent=None, **configuration).last()
    if existing_judge:
        return existing_judge
    name = connection.name if mode == connection.mode else f"{connection.name} ({mode})"
    return create_judge(project, name, **configuration)


def create_judge(project: Project, name: str, **fields: object) -> Judge:
    """Create a judge with `fields`, adding " v2", " v3" and so on if `name` is in use.

    The caller must hold the project's lock.
    """
    used_names = set(project.judges.values_list("name", flat=True))
    name = name[:MAX_JUDGE_NAME_LENGTH]
    if name in used_names:
        versioned_names = (f"{name} v{version}" for version in count(2))
        name = next(candidate for candidate in versioned_names if candidate not in used_names)
    return project.judges.create(name=name, **fields)


@transaction.atomic
def create_combined_judge(
    project: Project, members: Sequence[Judge], name: str = "", confidence: float | None = None, *, actor: User
) -> Judge:
    """Create a cascade of two `members` if `confidence` is set, else a panel. `name` defaults to the members' names."""
    lock_project(project)
    has_duplicates = len(set(members)) < len(members)
    if has_duplicates or not 2 <= len(members) <= MAX_MEMBER_COUNT:
        raise InvalidInputError(f"A panel takes 2 to {MAX_MEMBER_COUNT} different judges, and a cascade two.")
    if confidence and members[0].mode != "fast":
        raise InvalidInputError(
            "The first judge of a cascade must give probabilities, so it needs the fast mode. "
            f"{members[0].name} has the {members[0].mode} mode."
        )
    separator = " then " if confidence else " + "
    judge = create_judge(
        project,
        name or separator.join(member.name for member in members),
        mode="cascade" if confidence else "panel",
        member_ids=[member.id for member in members],
        confidence=confidence,
    )
    record_audit_entry(project, "judge.added", actor=actor, name=judge.name)
    return judge


@transaction.atomic
def combine_judge_choices(
    project: Project, choices: Sequence[JudgeChoice], name: str, confidence: float | None, *, actor: User
) -> Judge:
    """Call `create_combined_judge` with the judges of `choices`. If it raises, no member judge is created either."""
    members = [resolve_judge_choice(choice) for choice in choices]
    return create_combined_judge(project, members, name, confidence, actor=actor)


@transaction.atomic
def activate_judge(judge: Judge) -> None:
    """Make `judge` the project's active judge: the default in forms, and the one that judges rewritten items."""
    project = judge.project
    lock_project(project)
    project.judges.filter(is_active=True).update(is_active=False)
    project.judges.filter(id=judge.id).update(is_active=True)
    if judge.connection:
        set_default_connection(project, "judge", judge.connection)
