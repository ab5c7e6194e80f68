"""Keeps a user's own files, such as `training.py`, from being imported in place of an installed package."""

# Any other import could already find a user's file. These two are loaded before the interpreter runs any script.
import os
import sys


def isolate_import_path() -> None:
    """Remove the working directory from `sys.path`, and search `PYTHONPATH` after the installed packages.

    The directory that holds APTER's own packages keeps its position.
    Child processes do not search the working directory either.
    """
    install_directory = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120
    working_directory = _resolve_path(os.curdir)
    python_path = [_resolve_path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]

    preferred_entries = []
    fallback_entries = []
    for entry in sys.path:
        directory = _resolve_path(entry)
        if directory == install_directory or directory not in (working_directory, *python_path):
            preferred_entries.append(entry)
        elif directory != working_directory:
            fallback_entries.append(entry)
    sys.path[:] = preferred_entries + fallback_entries

    inherited_entries = [entry for entry in python_path if entry == install_directory or entry != working_directory]
    os.environ["PYTHONPATH"] = os.pathsep.join(inherited_entries)
    os.environ["PYTHONSAFEPATH"] = "1"


def _resolve_path(path: str) -> str:
    """Return the canonical form of `path`, or "." for a relative one if the working directory has been deleted."""
    try:
        return os.path.realpath(path)
    except FileNotFoundError:
        return os.curdir
