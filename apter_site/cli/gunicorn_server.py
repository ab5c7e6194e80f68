"""Serves the site from several processes."""

from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from gunicorn.app.base import BaseApplication

REQUEST_TIMEOUT_SECONDS = 600


class GunicornServer(BaseApplication):
    """Unlike the `gunicorn` command, it reads no configuration and imports no module from the working directory."""

    def __init__(self, application: WSGIHandler, address: str, process_count: int, thread_count: int) -> None:
        self._application = application
        self._settings = {
            "bind": address,
            "workers": process_count,
            "threads": thread_count,
            "timeout": REQUEST_TIMEOUT_SECONDS,
            "control_socket_disable": True,
        }
        # The forked processes must not share this one's database connection.
        connections.close_all()
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIHandler:
        return self._application
