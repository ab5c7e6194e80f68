"""Adds single queries. The exchange app imports them in bulk."""

from django.db import transaction
from django.db.models import Q

from apter.cases import Case
from apter.errors import InvalidInputError
from rubrics.models import Query
from workspace.actions.audit import record_audit_entry
from workspace.models import Project, User


@transaction.atomic
def add_query(project: Project, case: Case, *, actor: User) -> Query:
    """Add the prompt, reference and split of `case` as a query, unless `project` has its ID or prompt already."""
    duplicates = project.queries.filter(Q(key=case.id) | Q(text=case.question, prompt=case.messages))
    if duplicates.exists():
        raise InvalidInputError("The project has this query already. Search for it among the rubrics.")
    record_audit_entry(project, "query.added", actor=actor, query=case.id)
    return project.queries.create(
        key=case.id, text=case.question, prompt=case.messages, reference=case.reference, split=case.split
    )
