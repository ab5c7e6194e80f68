"""Writing to the audit trail."""

from workspace.models import AuditEntry, Project, User


def record_audit_entry(project: Project | None, action: str, *, actor: User | None, **details: object) -> None:
    """Record that `actor` performed `action`, named "subject.verb", in `project` or, for None, on the site.

    `details` are stored as JSON and returned by the API. `workspace.presenters.audit` has a message for each action.
    """
    AuditEntry.objects.create(project=project, user=actor, action=action, details=details)
