"""`apter serve` and `apter worker`."""

import os
import signal
import socket
import sys
import threading
import time
from argparse import Namespace
from typing import NoReturn

from django.conf import settings

from apter.errors import ApterError, InvalidInputError
from apter_site.cli.database import open_database
from apter_site.cli.output import print_status
from workspace.jobs.processes import start_child_command, watch_parent_process

THREADS_PER_PROCESS = 8
MAX_PORT = 65_535


def run_site(options: Namespace) -> None:
    """Serve the site, with waitress in one process or gunicorn in several. With no Redis, also run a worker."""
    from waitress import create_server

    # The resolver would wrap a larger number around to another port.
    if not 0 <= options.port <= MAX_PORT:
        raise InvalidInputError(f"--port is {options.port}, but must be between 0 and {MAX_PORT}.")
    os.environ["APTER_SITE_URL"] = os.environ.get("APTER_SITE_URL") or f"http://127.0.0.1:{options.port}"
    open_database()
    from apter_site.wsgi import application

    if options.processes > 1:
        if not settings.REDIS_URL:
            raise InvalidInputError(f"--processes {options.processes} needs DATABASE_URL and REDIS_URL.")
        from apter_site.cli.gunicorn_server import GunicornServer

        _print_startup_message()
        GunicornServer(application, f"{options.host}:{options.port}", options.processes, THREADS_PER_PROCESS).run()
        return
    try:
        server = create_server(
            application,
            host=options.host,
            port=options.port,
            threads=THREADS_PER_PROCESS,
            clear_untrusted_proxy_headers=False,
            max_request_body_size=settings.MAX_UPLOAD_BYTES,
        )
    except (OSError, ValueError, OverflowError) as error:
        raise ApterError(f"Cannot listen on port {options.port}: {error}. Choose another with --port.") from None
    if not settings.REDIS_URL:
        threading.Thread(target=_supervise_embedded_worker, daemon=True).start()
    _print_startup_message()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server.run()


def run_worker(options: Namespace) -> None:
    """Run the jobs of `--queues`, woken by Celery if there is a Redis, and otherwise by polling."""
    queues = [name.strip() for name in options.queues.split(",")]
    for queue in queues:
        if queue not in settings.JOB_SLOTS:
            raise InvalidInputError(f"There is no queue {queue!r}. The queues are {', '.join(settings.JOB_SLOTS)}.")
    open_database()
    from workspace.jobs.worker import Worker
    from workspace.selectors.health import get_live_workers

    if options.check:
        is_alive = any(worker.name.startswith(f"{socket.gethostname()},") for worker in get_live_workers())
        sys.exit(0 if is_alive else 1)

    worker = Worker(queues)
    if settings.REDIS_URL:
        from workspace.jobs.celery_worker import run_celery_worker

        _leave_working_directory()
        run_celery_worker(worker)
        return
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: worker.stop_event.set())
    if options.supervised:
        watch_parent_process(worker.stop_event.set)
    worker.run_polling_loop()
    # Calls to a model may still be in flight. Their jobs are back in the queue, so nothing waits for them.
    os._exit(0)


def _leave_working_directory() -> None:
    """Change to the data directory, because Celery puts the working directory first on the import path."""
    os.environ["APTER_DATA_DIR"] = str(settings.DATA_DIR)
    os.chdir(settings.DATA_DIR)


def _print_startup_message() -> None:
    from workspace.actions.members import invite_first_admin
    from workspace.presenters.links import build_invitation_url

    print(f"APTER is at {settings.SITE_URL}/ and keeps its data in {settings.DATA_DIR}")
    token = invite_first_admin()
    if token:
        print(f"Create the first admin with this one-time link: {build_invitation_url(token)}")
    sys.stdout.flush()


def _supervise_embedded_worker() -> NoReturn:
    """Run `apter worker` as a child process, and restart it whenever it ends."""
    while True:
        with start_child_command("worker") as process:
            print_status(f"The worker ended with status {process.wait()}. Starting another.")
        time.sleep(1)
