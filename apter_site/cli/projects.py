"""`apter export` and `apter token`."""

import sys
from argparse import Namespace

from apter.errors import InvalidInputError
from apter_site.cli.output import open_binary_output
from exchange.selectors.exports import ExportOptions, write_export
from workspace.actions.tokens import issue_token
from workspace.models import Project, Role, User
from workspace.selectors.projects import find_project, get_user_projects

BINARY_FORMATS = ("xlsx", "verl", "project")


def run_export(options: Namespace) -> None:
    export_options = ExportOptions(format=options.format, split=options.split or "", min_score=options.min_score)
    if options.format in BINARY_FORMATS and not options.output and sys.stdout.isatty():
        raise InvalidInputError(f"The format {options.format} is not text. Name a file with -o.")
    with open_binary_output(options.output) as output:
        write_export(_get_project(options.project), export_options, output)


def print_new_token(options: Namespace) -> None:
    project = _get_project(options.project)
    user = User.objects.filter(username=options.user).first()
    if not user or project not in get_user_projects(user):
        raise InvalidInputError(f"{options.user} is not a member of {project.name}.")
    print(issue_token(project, "Made on the command line", Role[options.role.upper()], actor=user))


def _get_project(name: str) -> Project:
    project = find_project(name)
    if project is None:
        raise InvalidInputError(f"There is no project named {name}.")
    return project
