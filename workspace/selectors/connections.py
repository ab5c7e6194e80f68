"""Queries for model connections."""

from typing import Literal

from apter.errors import InvalidInputError
from workspace.models import Connection, Project

ConnectionPurpose = Literal["writer", "judge", "policy", "repairer"]


def get_connection(project: Project, connection_id: int) -> Connection:
    """Return the connection that a job refers to, or raise `InvalidInputError` if it has been removed."""
    connection = project.connections.filter(id=connection_id).first()
    if connection is None:
        raise InvalidInputError("The job's model has been removed. Start a new job with another model.")
    return connection


def get_default_connection(project: Project, purpose: ConnectionPurpose) -> Connection | None:
    """Return the connection last chosen for `purpose`, or else the project's first.

    Until a repairer has been chosen, the writer is its default.
    """
    default_ids = project.default_connection_ids
    if purpose == "repairer" and purpose not in default_ids:
        purpose = "writer"
    connections = project.connections.all()
    return connections.filter(id=default_ids.get(purpose, 0)).first() or connections.first()
