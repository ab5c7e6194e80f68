"""A private PostgreSQL and Redis, which a test can stop and restart."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.site import find_free_port, wait_until


class PostgreSql:
    """A server whose user and database are both `apter`."""

    def __init__(self):
        self.port = find_free_port()
        self.url = f"postgres://apter@127.0.0.1:{self.port}/apter"
        self._directory = Path(tempfile.mkdtemp())
        installed_versions = Path("/usr/lib/postgresql").glob("*/bin")
        self._program_directory = max(installed_versions, key=lambda path: int(path.parent.name))
        # PostgreSQL refuses to run as root.
        self._system_user = "postgres" if os.geteuid() == 0 else None

    def create(self, password=""):
        """Create the cluster and start it. With a `password`, TCP connections must send it."""
        password_path = self._directory / "password"
        password_path.write_text(password or "unused")
        if self._system_user:
            shutil.chown(self._directory, self._system_user)
            shutil.chown(password_path, self._system_user)
        host_method = "scram-sha-256" if password else "trust"
        authentication = ["--auth-local=trust", f"--auth-host={host_method}", "--pwfile=password"]
        encoding = ["--encoding=UTF8", "--locale=C.UTF-8"]
        self._run_program("initdb", "-D", "data", "--username=apter", "--no-sync", *encoding, *authentication)
        self.restart_server()
        self._run_program("createdb", "-h", self._directory, "-p", str(self.port), "-U", "apter", "apter")
        return self

    def restart_server(self):
        """Stop the server with no clean shutdown, as in a crash, and start it again."""
        options = f"-h 127.0.0.1 -p {self.port} -k {self._directory} -c max_connections=200"
        self._run_program("pg_ctl", "restart", "-D", "data", "-m", "immediate", "--wait", "--log=log", "-o", options)

    def stop(self):
        self._run_program("pg_ctl", "stop", "-D", "data", "-m", "immediate")
        shutil.rmtree(self._directory)

    def _run_program(self, program, *arguments):
        subprocess.run(
            [self._program_directory / program, *arguments],
            cwd=self._directory,
            user=self._system_user,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=True,
        )


class Redis:
    def __init__(self):
        self.port = find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._process = None

    def restart_server(self, command=("redis-server", "--save", "")):
        """Kill the server if it is running, start it with `command`, and wait until it answers."""
        self.stop()
        address_options = ["--bind", "127.0.0.1", "--port", str(self.port)]
        self._process = subprocess.Popen([*command, *address_options], stdout=subprocess.DEVNULL)
        wait_until(lambda: self.send_command("ping").returncode == 0)
        return self

    def send_command(self, command):
        return subprocess.run(["redis-cli", "-p", str(self.port), command], capture_output=True)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
