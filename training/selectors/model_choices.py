"""The models that a run can train, and the models and snapshots that an evaluation can measure."""

from django.db.models import QuerySet

from training.models import Snapshot
from training.selectors.runs import get_snapshots
from workspace.models import Connection, Project


def get_trainable_connections(project: Project) -> QuerySet[Connection]:
    """Return the project's models that have no server URL, because training needs the weights."""
    return project.connections.filter(base_url="")


def select_default_policy(project: Project, preferred: Connection | None) -> Connection | None:
    """Return `preferred` if it is trainable, or else the project's first trainable model."""
    if preferred and not preferred.base_url:
        return preferred
    return get_trainable_connections(project).first()


def get_evaluation_subjects(project: Project) -> dict[str, Snapshot | Connection]:
    """Return the project's snapshots, keyed by `snapshot-ID`, and then its models, keyed by ID."""
    snapshots = get_snapshots(project).select_related("run").order_by("-run", "-step")
    subjects: dict[str, Snapshot | Connection] = {format_snapshot_key(snapshot): snapshot for snapshot in snapshots}
    for connection in project.connections.all():
        subjects[str(connection.id)] = connection
    return subjects


def format_snapshot_key(snapshot: Snapshot) -> str:
    return f"snapshot-{snapshot.id}"
