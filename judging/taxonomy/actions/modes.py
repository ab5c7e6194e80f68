"""Editing single failure modes, and reporting defective ones. Each edit creates a taxonomy version."""

from collections.abc import Mapping

from django.db import transaction
from pydantic import ValidationError

from apter.errors import InvalidInputError, describe_validation_error
from apter.taxonomy import FailureMode
from judging.models import Response, Taxonomy
from judging.taxonomy.actions.versions import create_version
from workspace.actions.projects import lock_project
from workspace.models import Project, User

MAX_DESCRIPTION_LENGTH = 200
MAX_KEYWORD_LENGTH = 60
MAX_DETAILS_LENGTH = 4_000


@transaction.atomic
def save_mode(
    project: Project,
    mode_id: str,
    expected_fingerprint: str,
    *,
    actor: User,
    description: str,
    keyword: str,
    details: str = "",
) -> FailureMode:
    """Edit the mode `mode_id`, or add a new one if that is empty, and return the saved mode.

    `expected_fingerprint` is that of the mode when the editor loaded it. If another user has edited it since, this
    raises InvalidInputError.
    """
    fields = {"description": description, "keyword": keyword, "details": details}
    if not mode_id:
        return _add_mode(project, _validate_mode(fields), actor)
    latest_version, mode = _lock_mode(project, mode_id)
    if mode.fingerprint != expected_fingerprint:
        raise InvalidInputError(
            f"Someone else changed mode {mode_id} while you were editing. Saving again replaces their version."
        )
    edited_mode = _validate_mode(mode.model_dump() | fields)
    if edited_mode != mode:
        # Merging keeps the old description, so that mining still recognizes it as this mode.
        _create_revised_version(latest_version, {mode_id: edited_mode.merge_modes([mode])}, f"Edited {mode_id}", actor)
    return edited_mode


@transaction.atomic
def set_mode_enabled(project: Project, mode_id: str, enabled: bool, *, actor: User) -> None:
    """Enable or disable the mode `mode_id`. No version is created if it is already in that state."""
    latest_version, mode = _lock_mode(project, mode_id)
    if mode.enabled == enabled:
        return
    note = f"Enabled {mode_id}" if enabled else f"Disabled {mode_id}"
    _create_revised_version(latest_version, {mode_id: mode.model_copy(update={"enabled": enabled})}, note, actor)


@transaction.atomic
def update_mode(
    project: Project,
    mode_id: str,
    *,
    actor: User,
    expected_fingerprint: str | None = None,
    enabled: bool | None = None,
    **text_fields: str,
) -> None:
    """Apply `text_fields` (description, keyword, details) and `enabled` to the mode `mode_id` in one transaction.

    An omitted field keeps its value. If `expected_fingerprint` is None, concurrent edits are not detected.
    """
    _, mode = _lock_mode(project, mode_id)
    if expected_fingerprint is None:
        expected_fingerprint = mode.fingerprint
    current_fields = {"description": mode.description, "keyword": mode.keyword, "details": mode.details}
    save_mode(project, mode_id, expected_fingerprint, actor=actor, **(current_fields | text_fields))
    if enabled is not None:
        set_mode_enabled(project, mode_id, enabled, actor=actor)


@transaction.atomic
def merge_modes(project: Project, mode_id: str, target_id: str, *, actor: User) -> None:
    """Remove the mode `mode_id`, and add its sources and descriptions to the mode `target_id`."""
    latest_version, mode = _lock_mode(project, mode_id)
    _, target_mode = _lock_mode(project, target_id)
    if mode_id == target_id:
        raise InvalidInputError(f"Mode {mode_id} cannot be merged into itself.")
    changes = {mode_id: None, target_id: target_mode.merge_modes([mode])}
    _create_revised_version(latest_version, changes, f"Merged {mode_id} into {target_id}", actor)


def report_modes(response: Response, notes_by_mode: Mapping[str, str], *, actor: User) -> None:
    """Replace the open reports of `actor` on `response` with `notes_by_mode`, where "" is the whole taxonomy.

    The caller provides the transaction and the audit entry.
    """
    reports = response.query.project.mode_reports
    reports.filter(response=response, reviewer=actor.username, is_open=True).delete()
    for mode_id, note in notes_by_mode.items():
        reports.create(response=response, reviewer=actor.username, mode=mode_id, note=note)


def _validate_mode(fields: Mapping[str, object]) -> FailureMode:
    try:
        return FailureMode.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError(describe_validation_error(error)) from None


def _add_mode(project: Project, mode: FailureMode, actor: User) -> FailureMode:
    """Append `mode` to the latest version, or create the first version from it, and return it with its new ID."""
    lock_project(project)
    latest_version = project.taxonomies.first()
    if latest_version:
        version = _create_revised_version(latest_version, {"": mode}, "Added a mode", actor)
    else:
        version = create_version(project, [mode], [], "Added a mode", actor=actor)
    return version.content.modes[-1]


def _lock_mode(project: Project, mode_id: str) -> tuple[Taxonomy, FailureMode]:
    """Lock `project`, and return its latest taxonomy version with that version's mode `mode_id`."""
    lock_project(project)
    latest_version = project.taxonomies.first()
    if latest_version is None or mode_id not in latest_version.modes:
        raise InvalidInputError(f"The latest version has no mode {mode_id}.")
    return latest_version, latest_version.modes[mode_id]


def _create_revised_version(
    latest_version: Taxonomy, changes: Mapping[str, FailureMode | None], note: str, actor: User
) -> Taxonomy:
    """Create the next version with `changes` by mode ID: None removes a mode, and the ID "" appends one.

    An expert made the change, so the approval is kept, and the reports on the changed modes are closed.
    """
    project = latest_version.project
    changed_ids = set(changes) - {""}
    project.mode_reports.filter(mode__in=changed_ids).update(is_open=False)
    modes_by_id = {**latest_version.modes, **changes}
    modes = [mode for mode in modes_by_id.values() if mode is not None]
    tuned_on = latest_version.content.tuned_on
    return create_version(project, modes, tuned_on, note, actor=actor, approved=latest_version.approved)
