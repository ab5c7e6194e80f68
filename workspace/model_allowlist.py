"""The hosts and directories from which a project may use models. Only the operator's settings can extend them."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

from apter.errors import InvalidInputError
from apter.proxies import is_host_listed
from workspace.models import Project


def validate_model_source(project: Project, model: str, base_url: str) -> None:
    """Raise `InvalidInputError` unless `project` may use the server at `base_url` or, without one, the local `model`.

    Called when a connection is saved, and again whenever a worker opens it.
    """
    if base_url:
        _validate_server(project, base_url)
    elif model.startswith(("/", "~", ".")) or os.path.exists(model):  # noqa: PTH110
        _validate_directory(model)
    else:
        require_hub_enabled()


def require_hub_enabled() -> None:
    if not settings.USE_HUB:
        raise InvalidInputError("The operator has disabled downloads from Hugging Face (APTER_HUB).")


def is_internal_server(base_url: str) -> bool:
    return is_host_listed(base_url, settings.INTERNAL_MODEL_HOSTS)


def _validate_directory(path: str) -> None:
    """Raise `InvalidInputError` unless `path`, with its symbolic links resolved, is in an allowed directory."""
    # Unlike their pathlib equivalents, these functions do not raise on an unknown user or a symbolic link loop.
    directory = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
    allowed_directories = settings.MODEL_DIRECTORIES
    if any(directory.is_relative_to(allowed.expanduser().resolve()) for allowed in allowed_directories):
        return
    allowed_names = ", ".join(map(str, allowed_directories)) or "no directory"
    raise InvalidInputError(
        f"Models load only from {allowed_names}. The operator can add a directory to APTER_MODEL_FOLDERS."
    )


def _validate_server(project: Project, base_url: str) -> None:
    if is_internal_server(base_url):
        return
    if not is_host_listed(base_url, settings.EXTERNAL_MODEL_HOSTS):
        raise InvalidInputError(
            f"Models may not be reached at {urlsplit(base_url).netloc}. The operator can allow it, in "
            "APTER_EXTERNAL_MODEL_HOSTS, or in APTER_INTERNAL_MODEL_HOSTS if the server is your own."
        )
    # Read from the database, because a job's copy of the project may be older than the setting.
    if Project.objects.filter(id=project.id, local_only=True).exists():
        raise InvalidInputError("This project forbids external model servers.")
