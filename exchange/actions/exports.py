"""Exports a project for a member, and records that in the audit trail."""

from tempfile import TemporaryFile
from typing import IO

from apter.errors import InvalidInputError
from exchange.selectors.exports import ExportOptions, write_export
from judging.selectors.visibility import get_hidden_response_ids
from workspace.actions.audit import record_audit_entry
from workspace.models import Project, User


def export_project(project: Project, options: ExportOptions, *, actor: User) -> IO[bytes]:
    """Write the export to a temporary file, and return that at position 0. The caller closes it.

    The file is complete before any of it is sent, so a failure cannot look like a short export.
    """
    if get_hidden_response_ids(actor, project):
        raise InvalidInputError(
            "An export would show you verdicts that a blind check hides. Finish or skip your blind checks first."
        )
    file = TemporaryFile()  # noqa: SIM115
    write_export(project, options, file)
    record_audit_entry(project, "project.exported", actor=actor, format=options.format)
    file.seek(0)
    return file
