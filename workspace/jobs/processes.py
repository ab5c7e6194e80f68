"""Child processes of the `apter` command that exit with their parent, even if it is killed. Imports no Django."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any


def start_child_command(*arguments: str, **popen_options: Any) -> subprocess.Popen[bytes]:
    """Start `apter ARGUMENTS --supervised`. Its standard input is a pipe that closes when this process exits."""
    command = [sys.executable, "-P", "-m", "apter_site", *arguments, "--supervised"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **popen_options)


def watch_parent_process(on_exit: Callable[[], object]) -> None:
    """In a process from `start_child_command`, call `on_exit` from a background thread when the parent exits."""

    def wait_for_end_of_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        on_exit()

    threading.Thread(target=wait_for_end_of_input, daemon=True).start()
