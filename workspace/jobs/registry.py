"""The registry of job kinds, which each app's `tasks` module fills."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from django.urls import reverse

from workspace.models import Project, Role

JobHandler = Callable[..., str]
QueueName = Literal["default", "models", "gpu"]


@dataclass(frozen=True)
class ResultPage:
    """The project's page that shows a job's results. `payload_key` names the payload's value that its URL takes."""

    url_name: str
    payload_key: str | None = None

    def build_url(self, project: Project, payload: dict[str, Any]) -> str:
        url_arguments = [payload[self.payload_key]] if self.payload_key else []
        return reverse(self.url_name, args=[project.slug, *url_arguments])


@dataclass(frozen=True)
class JobKind:
    handler: JobHandler
    queue: QueueName
    role: Role
    """The minimum role to cancel or retry a job of this kind."""
    result_page: ResultPage | None = None


JOB_KINDS: dict[str, JobKind] = {}


def register_job(
    name: str, *, queue: QueueName, role: Role, result_page: ResultPage | None = None
) -> Callable[[JobHandler], JobHandler]:
    """Register the decorated function as the handler of the job kind `name`, which runs on `queue`.

    The handler receives a `JobContext` and the payload as keyword arguments, and returns the job's final message.
    It can be interrupted at any point and run again from the start, so it must skip what an earlier attempt stored.
    """

    def register_handler(handler: JobHandler) -> JobHandler:
        JOB_KINDS[name] = JobKind(handler, queue, role, result_page)
        return handler

    return register_handler
