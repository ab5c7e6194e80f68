"""The judges that a user can choose from: each connection in each of its modes, and the derived judges."""

from dataclasses import dataclass

from apter.judge import MODES, Mode
from judging.models import Judge
from workspace.models import Connection, Project
from workspace.selectors.connections import get_default_connection


@dataclass(frozen=True)
class JudgeChoice:
    """A selectable judge. `key` identifies it in forms and in the API.

    If `source` is a connection, no `Judge` row need exist yet: `actions.judges.resolve_judge_choice` creates it.
    `mode` is then None for the connection's default mode.
    """

    key: str
    label: str
    source: Connection | Judge
    mode: Mode | None = None

    @property
    def is_single_model(self) -> bool:
        return isinstance(self.source, Connection) or not self.source.member_ids


def list_judge_choices(project: Project) -> list[JudgeChoice]:
    """List each connection's modes, followed by the combined and few-shot judges that can still run."""
    choices = [choice for connection in project.connections.all() for choice in _list_connection_choices(connection)]
    for judge in project.judges.filter(taxonomy=None).select_related("connection"):
        if not judge.is_plain and judge.can_run:
            choices.append(JudgeChoice(f"judge-{judge.id}", judge.name, judge))
    return choices


def list_member_choices(project: Project) -> list[JudgeChoice]:
    """List the choices that can be members of a cascade or a panel."""
    return [choice for choice in list_judge_choices(project) if choice.is_single_model]


def get_default_judge_choice(project: Project, choices: list[JudgeChoice]) -> JudgeChoice | None:
    """Return the one of `choices` for the active judge, else the one for the project's default judge connection."""
    active_judge = project.judges.filter(is_active=True).first()
    default_connection = get_default_connection(project, "judge")
    key = find_judge_choice_key(active_judge, choices) if active_judge else None
    if key is None and default_connection:
        key = str(default_connection.id)
    return next((choice for choice in choices if choice.key == key), None)


def find_judge_choice_key(judge: Judge, choices: list[JudgeChoice]) -> str | None:
    """Return the key of the closest of `choices` to `judge`: itself, its connection and mode, or its connection."""
    available_keys = {choice.key for choice in choices}
    preferred_keys = [f"judge-{judge.id}", f"{judge.connection_id}-{judge.mode}", str(judge.connection_id)]
    return next((key for key in preferred_keys if key in available_keys), None)


def _list_connection_choices(connection: Connection) -> list[JudgeChoice]:
    """List the default mode of `connection`, then the later modes in `MODES`, which need fewer capabilities."""
    choices = [JudgeChoice(str(connection.id), f"{connection}: {connection.mode}", connection)]
    for mode in MODES[MODES.index(connection.mode) + 1 :]:
        choices.append(JudgeChoice(f"{connection.id}-{mode}", f"{connection}: {mode}", connection, mode))
    return choices
