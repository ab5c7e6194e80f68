"""Saving, removing and checking model connections."""

from functools import partial
from urllib.parse import urlsplit

from django.db import transaction

from apter import presets
from apter.backends.base import ModelCapabilities
from apter.backends.probe import probe_capabilities
from apter.backends.scheduler import run_tasks
from apter.errors import BudgetExceededError, InvalidInputError, ModelError
from workspace.actions.audit import record_audit_entry
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.model_allowlist import validate_model_source
from workspace.models import Connection, Job, Project, User
from workspace.models.connections import MAX_CONNECTION_NAME_LENGTH
from workspace.selectors.connections import ConnectionPurpose

CHECK_JOB_KIND = "workspace.check"
CPU_PRESET: dict[ConnectionPurpose, str] = {
    "judge": presets.PROSE_JUDGE,
    "writer": presets.WRITER,
    "policy": presets.POLICY,
}


@transaction.atomic
def save_connection(connection: Connection, *, actor: User) -> Job:
    """Validate and save the new or edited `connection`, and return the job that checks it.

    An empty name defaults to the model's. An empty API key keeps the stored one, unless `base_url` has changed.
    """
    project = connection.project
    connection.base_url = normalize_base_url(connection.base_url)
    validate_spending_cap(connection.spending_cap, connection.input_token_price, connection.output_token_price)
    validate_model_source(project, connection.model, connection.base_url)
    stored_connection = Connection.objects.filter(id=connection.id).first()
    connection.name = connection.name or _get_default_name(connection.model)
    if project.connections.filter(name=connection.name).exclude(id=connection.id).exists():
        raise InvalidInputError(f"There is already a model named {connection.name}. Give this one another name.")
    if stored_connection:
        is_same_server = stored_connection.base_url == connection.base_url
        if is_same_server and not connection.api_key:
            connection.api_key = stored_connection.api_key
        if not is_same_server or stored_connection.model != connection.model:
            connection.capabilities = {}
    connection.save()
    record_audit_entry(project, "model.saved", actor=actor, name=connection.name, model=connection.model)
    return start_connection_check(connection, actor=actor)


def normalize_base_url(base_url: str) -> str:
    """Return `base_url` without trailing slashes. Raise `InvalidInputError` unless it is empty or a plain HTTP URL."""
    base_url = base_url.rstrip("/")
    if not base_url:
        return ""
    if not _is_http_url(base_url):
        raise InvalidInputError("Enter an address that begins with http:// or https://.")
    parts = urlsplit(base_url)
    if parts.username or parts.password or parts.query or parts.fragment:
        raise InvalidInputError("Leave out any password and anything after ? or #. The API key has its own field.")
    return base_url


def validate_spending_cap(
    spending_cap: float | None, input_token_price: float | None, output_token_price: float | None
) -> None:
    """Raise `InvalidInputError` if `spending_cap` is set without the prices from which costs are computed."""
    if spending_cap is not None and (input_token_price is None or output_token_price is None):
        raise InvalidInputError("A cap needs the prices of input and output tokens.")


@transaction.atomic
def remove_connection(connection: Connection, *, actor: User) -> None:
    """Delete `connection`. Its rubrics and verdicts are kept, but jobs that need it can no longer be retried."""
    if connection.project.jobs.filter(state__in=Job.ACTIVE).exists():
        raise InvalidInputError("A job that may need this model is in progress. Wait for it, or cancel it.")
    record_audit_entry(connection.project, "model.removed", actor=actor, name=connection.name)
    connection.delete()


@transaction.atomic
def add_cpu_preset(project: Project, *, actor: User | None) -> None:
    """Add the models of `CPU_PRESET` to `project`, as the default for each purpose that has none.

    Nothing is downloaded until a job needs the model.
    """
    for purpose, model in CPU_PRESET.items():
        connection, _ = project.connections.get_or_create(name=_get_default_name(model), defaults={"model": model})
        if purpose not in project.default_connection_ids:
            set_default_connection(project, purpose, connection)
    record_audit_entry(project, "model.preset_added", actor=actor)


def set_default_connection(project: Project, purpose: ConnectionPurpose, connection: Connection) -> None:
    project.default_connection_ids[purpose] = connection.id
    project.save(update_fields=["default_connection_ids"])


@transaction.atomic
def start_connection_check(connection: Connection, *, actor: User) -> Job:
    """Mark `connection` as unchecked, and queue the job that checks it."""
    Connection.objects.filter(id=connection.id).update(status=Connection.Status.UNCHECKED, error_message="")
    return enqueue_job(
        connection.project,
        CHECK_JOB_KIND,
        {"connection": connection.id},
        actor=actor,
        title=f"Check {connection.name}",
        even_if_running=True,
    )


def check_connection(connection: Connection, context: JobContext) -> ModelCapabilities:
    """Probe the model of `connection`, and store and return its capabilities. A failure is stored and raised."""
    # If the connection is edited during the probe, this matches no row, and the newer check sets the status.
    unchanged_row = Connection.objects.filter(
        id=connection.id, model=connection.model, base_url=connection.base_url, api_key=connection.api_key
    )
    probe_task = probe_capabilities(connection.spec, partial(context.model_clients.open_model, connection))
    try:
        [capabilities] = run_tasks([probe_task], [], context.send_heartbeat)
    except (ModelError, BudgetExceededError) as error:
        unchanged_row.update(status=Connection.Status.FAILED, error_message=str(error))
        raise
    unchanged_row.update(status=Connection.Status.WORKS, error_message="", capabilities=capabilities.model_dump())
    return capabilities


def _get_default_name(model: str) -> str:
    """Return the last path segment of `model`."""
    return model.rstrip("/").rpartition("/")[2][:MAX_CONNECTION_NAME_LENGTH]


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and port != 0 and " " not in url
