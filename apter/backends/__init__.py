"""Language models, in this process (`local`) or behind an OpenAI-compatible server (`server`)."""

from dataclasses import replace
from functools import lru_cache

from apter.backends.base import Model, ModelSpec
from apter.backends.probe import probe_capabilities
from apter.backends.scheduler import run_tasks
from apter.errors import ModelError

LOCAL_EXTRA_MESSAGE = (
    'Local models need the `local` extra. Install APTER with it: pip install ".[local]" in a checkout.'
)


def connect(spec: ModelSpec) -> Model:
    """Probe the model that `spec` describes, and return it configured with the detected capabilities."""
    [capabilities] = run_tasks([probe_capabilities(spec, open_model)], [])
    return open_model(replace(spec, capabilities=capabilities))


@lru_cache(maxsize=64)
def open_model(spec: ModelSpec) -> Model:
    """Return the model for `spec` without probing it.

    Equal specs share one instance, so its batching and rate limits apply across callers. Each back end is imported on
    first use: the local one imports torch, which is slow and optional.
    """
    if spec.base_url:
        from apter.backends.server.model import ServerModel

        return ServerModel(spec)
    try:
        from apter.backends.local.model import LocalModel
    except ModuleNotFoundError as error:
        raise ModelError(f"{LOCAL_EXTRA_MESSAGE} ({error})") from None
    return LocalModel(spec)
