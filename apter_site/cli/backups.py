"""`apter backup` and `apter restore`."""

import os
from argparse import Namespace

from django.db import connection

from apter.errors import ApterError, InvalidInputError
from apter.text import format_count
from apter_site.cli.database import open_database
from apter_site.cli.output import open_binary_output


def run_backup(options: Namespace) -> None:
    open_database()
    from exchange.selectors.archives import write_backup
    from workspace.models import Project, User

    database_name = connection.settings_dict["NAME"]
    user_count = User.objects.count()
    project_count = Project.objects.count()
    if not (user_count or project_count):
        raise InvalidInputError(
            f"{database_name} has no accounts or projects. Set DATABASE_URL and APTER_DATA_DIR as for the site."
        )
    # A backup holds API keys and password hashes, so only its owner may read it.
    os.umask(0o077)
    with open_binary_output(options.output) as file:
        missing_names = write_backup(file)
    if missing_names:
        raise ApterError(
            f"The backup lacks {format_count(len(missing_names), 'stored file')}, such as {missing_names[0]}. "
            "Set APTER_DATA_DIR or APTER_STORAGE_URL as for the site."
        )
    contents = f"{format_count(user_count, 'account')} and {format_count(project_count, 'project')}"
    print(f"Backed up {contents} from {database_name}.")


def run_restore(options: Namespace) -> None:
    open_database(migrate_shared=True)
    from exchange.actions.backups import restore_backup

    with options.file.open("rb") as file:
        missing_names = restore_backup(file)
    print("Restored. Everyone has to sign in again.")
    for name in missing_names:
        print(f"The backup lacks {name}.")
