"""Queries for the audit trail."""

from django.db.models import QuerySet

from workspace.models import AuditEntry, Project


def get_audit_entries(
    project: Project | None, *, username: str = "", include_reviews: bool = False
) -> QuerySet[AuditEntry]:
    """Return the entries of `project`, or of the site for None, newest first. `username` limits them to one actor."""
    entries = AuditEntry.objects.filter(project=project)
    if username:
        entries = entries.filter(user__username__iexact=username)
    if not include_reviews:
        entries = entries.exclude(action__startswith="review.")
    return entries.select_related("user").order_by("-id")
