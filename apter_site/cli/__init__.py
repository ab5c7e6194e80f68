"""The `apter` command. A subcommand's module is imported only when it runs, so that the others start quickly."""

import gc
import os
import sys

from apter_site.import_path import isolate_import_path

BROKEN_PIPE_EXIT_CODE = 141
INTERRUPTED_EXIT_CODE = 130


def main() -> None:
    """Run the command, and turn an expected failure into one line and an exit code."""
    isolate_import_path()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "apter_site.settings")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Bulk work allocates many small objects and almost no reference cycles.
    gc.set_threshold(50_000)
    # This import, like those below, must follow `isolate_import_path`.
    from apter.errors import ApterError

    try:
        _run_subcommand()
    except ApterError as error:
        sys.exit(f"apter: {error}")
    except BrokenPipeError:
        os._exit(BROKEN_PIPE_EXIT_CODE)
    except OSError as error:
        sys.exit(f"apter: {error.filename}: {error.strerror}" if error.filename else f"apter: {error}")
    except KeyboardInterrupt:
        os._exit(INTERRUPTED_EXIT_CODE)


def _run_subcommand() -> None:
    """Run the subcommand in `sys.argv`. A name that is not one of APTER's goes to Django."""
    from pkgutil import resolve_name

    from apter_site.cli.arguments import build_parser

    parser, subcommand_names = build_parser()
    first_argument = sys.argv[1] if sys.argv[1:] else "-"
    if first_argument not in subcommand_names and not first_argument.startswith("-"):
        from apter_site.cli.database import run_django_command

        run_django_command(sys.argv)
        return
    options = parser.parse_args()
    if options.needs_database:
        from apter_site.cli.database import open_database

        open_database()
    resolve_name(f"apter_site.cli.{options.handler}")(options)
