"""Database models of the workspace app."""

from workspace.models.aggregates import AggregateCacheEntry
from workspace.models.audit import AuditEntry
from workspace.models.connections import Connection
from workspace.models.jobs import ConcurrencyAllocation, Job, WorkerHeartbeat
from workspace.models.members import Invitation, Membership
from workspace.models.projects import Project, Role
from workspace.models.users import LoginAttempt, Token, User

__all__ = [
    "AggregateCacheEntry",
    "AuditEntry",
    "ConcurrencyAllocation",
    "Connection",
    "Invitation",
    "Job",
    "LoginAttempt",
    "Membership",
    "Project",
    "Role",
    "Token",
    "User",
    "WorkerHeartbeat",
]
