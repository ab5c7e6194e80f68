"""Creating, configuring and locking projects."""

from django.db import transaction
from django.utils.text import slugify

from apter.errors import InvalidInputError
from workspace.actions.audit import record_audit_entry
from workspace.aggregate_cache import REFRESH_JOB_KIND
from workspace.models import Job, Project, Role, User

MAX_PROJECT_NAME_LENGTH = 100
MAX_SLUG_STEM_LENGTH = 60
MAINTENANCE_JOB_KINDS = (REFRESH_JOB_KIND, "annotation.rank")
"""Kinds of job that only recompute derived data, and so never block a change to their project."""


@transaction.atomic
def create_project(name: str, *, actor: User | None, model_generated: bool = False) -> Project:
    """Create a project named `name`, with `actor` as its admin."""
    name = name.strip()
    _validate_name(name)
    project = Project.objects.create(name=name, slug=_generate_unique_slug(name), model_generated=model_generated)
    if actor:
        project.memberships.create(user=actor, role=Role.ADMIN)
    record_audit_entry(project, "project.created", actor=actor, name=name)
    return project


@transaction.atomic
def update_project_settings(project: Project, name: str, local_only: bool, archived: bool, *, actor: User) -> None:
    """Store the settings of `project`, which may be archived. The `project` instance is not updated.

    `archived` and `local_only` can be enabled only while no job is active, because a running job would not notice.
    """
    stored_project = Project.objects.select_for_update(no_key=True).get(id=project.id)
    name = name.strip()
    _validate_name(name, project_id=project.id)
    is_archiving = archived and not stored_project.archived
    is_forbidding_external_models = local_only and not stored_project.local_only
    if is_archiving or is_forbidding_external_models:
        require_no_active_jobs(project)
    Project.objects.filter(id=project.id).update(name=name, local_only=local_only, archived=archived)
    record_audit_entry(project, "project.set_up", actor=actor, name=name, local_only=local_only, archived=archived)


def require_no_active_jobs(project: Project) -> None:
    """Raise `InvalidInputError` if `project` has a queued or running job, other than a maintenance job."""
    if project.jobs.filter(state__in=Job.ACTIVE).exclude(kind__in=MAINTENANCE_JOB_KINDS).exists():
        raise InvalidInputError("A job is in progress. Wait for it, or cancel it under Jobs.")


def lock_project(project: Project) -> None:
    """Lock the row of `project`, so that other transactions that call this wait until the current one ends."""
    Project.objects.select_for_update(no_key=True).only("id").get(id=project.id)


def _validate_name(name: str, project_id: int | None = None) -> None:
    """Raise `InvalidInputError` if `name` has an invalid length, or belongs to a project other than `project_id`."""
    if not 0 < len(name) <= MAX_PROJECT_NAME_LENGTH:
        raise InvalidInputError(f"A project's name has 1 to {MAX_PROJECT_NAME_LENGTH} characters.")
    duplicates = Project.objects.filter(name__iexact=name)
    if project_id is not None:
        duplicates = duplicates.exclude(id=project_id)
    if duplicates.exists():
        raise InvalidInputError(f"There is already a project named {name}.")


def _generate_unique_slug(name: str) -> str:
    """Return the slug of `name`, with a number appended if another project has it."""
    stem = slugify(name)[:MAX_SLUG_STEM_LENGTH] or "project"
    slug = stem
    suffix = 1
    while Project.objects.filter(slug=slug).exists():
        suffix += 1
        slug = f"{stem}-{suffix}"
    return slug
