"""Sampling responses to a project's queries from a model."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from django.db import transaction
from django.db.models import QuerySet

from apter.backends.scheduler import Task, run_tasks, with_key
from apter.errors import ApterError, InvalidInputError
from apter.taxonomy.sampling import SampledAnswer, sample_answer
from apter.text import compute_digest, format_count
from judging.models import Response
from rubrics.models import Query
from workspace.actions.audit import record_audit_entry
from workspace.actions.connections import set_default_connection
from workspace.db.batches import iter_batches
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import Connection, Job, Project, User

DEFAULT_MAX_TOKENS = 400
DEFAULT_TEMPERATURE = 0.7
MAX_RESPONSES_PER_QUERY = 64
MAX_OUTPUT_TOKENS = 65_536
MAX_TEMPERATURE = 2


@dataclass(frozen=True)
class SamplingConfig:
    """Sample `per_query` responses to each query of `split`, or of every split if it is empty."""

    per_query: int
    max_tokens: int
    temperature: float
    split: str = ""
    only_with_rubric: bool = False

    def get_queries(self, project: Project) -> QuerySet[Query]:
        queries = project.queries.filter(split=self.split) if self.split else project.queries.all()
        return queries.exclude(rubric=None) if self.only_with_rubric else queries

    def build_response_keys(self, connection: Connection) -> list[str]:
        """Build the keys of one query's responses. They are deterministic, so a repeated job skips stored ones."""
        digest = compute_digest(
            connection.name, connection.model, connection.version, self.max_tokens, self.temperature, length=8
        )
        return [f"s-{digest}-{number}" for number in range(1, self.per_query + 1)]


@transaction.atomic
def start_sampling(project: Project, connection: Connection, config: SamplingConfig, *, actor: User) -> Job:
    """Enqueue a job that samples responses from `connection`, which becomes the project's default policy."""
    query_count = config.get_queries(project).count()
    if not query_count:
        raise InvalidInputError("No query matches the chosen split and rubric filter, so there is nothing to answer.")
    set_default_connection(project, "policy", connection)
    record_audit_entry(project, "sampling.requested", actor=actor, model=connection.name, **asdict(config))
    return enqueue_job(
        project,
        "judging.sample",
        {"connection_id": connection.id, **asdict(config)},
        actor=actor,
        title=f"Answer {format_count(query_count, 'query')} with {connection.name}",
    )


def sample_responses(
    connection: Connection, config: SamplingConfig, context: JobContext, held_out_queries: QuerySet[Query] | None = None
) -> int:
    """Sample the responses that each query lacks for `connection` and `config`, and return how many were stored.

    Raises ApterError at the end if a call failed or used all its tokens before answering. If `held_out_queries`
    replaces the queries of `config`, the second case is stored as an empty response, and it is an error only if
    every call failed.
    """
    is_held_out = held_out_queries is not None
    queries = config.get_queries(context.project) if held_out_queries is None else held_out_queries
    model = context.model_clients.open_model(connection)
    response_keys = config.build_response_keys(connection)

    def iter_tasks() -> Iterator[Task[tuple[tuple[Query, str], SampledAnswer]]]:
        for query, response_key in _iter_missing_responses(queries, response_keys, context):
            task = sample_answer(model, query.prompt, config.max_tokens, config.temperature)
            yield with_key((query, response_key), task)

    call_count = queries.count() * len(response_keys)
    context.start_progress(call_count, f"Sampling from {connection.name}.")
    stored_count = 0
    errors = []
    for (query, response_key), answer in run_tasks(iter_tasks(), [model], context.send_heartbeat):
        if answer.error:
            errors.append(answer.error)
        elif answer.is_truncated and answer.is_empty_reply and not is_held_out:
            errors.append(f"The model used its {config.max_tokens:,} tokens before it answered.")
        else:
            fields = {"model": connection.name, "text": answer.text, "cut_off": answer.is_truncated}
            _response, is_created = query.responses.get_or_create(key=response_key, defaults=fields)
            if is_created:
                stored_count += 1
        context.advance_progress()

    if errors and (not is_held_out or len(errors) == call_count):
        raise ApterError(
            f"Stored {format_count(stored_count, 'new response')}. "
            f"{format_count(len(errors), 'call')} failed. The first: {errors[0]}"
        )
    return stored_count


def _iter_missing_responses(
    queries: QuerySet[Query], response_keys: list[str], context: JobContext
) -> Iterator[tuple[Query, str]]:
    """Yield each query and response key that has no stored response, and report the others to `context` as skipped."""
    for batch in iter_batches(queries):
        stored_responses = Response.objects.filter(query__in=batch, key__in=response_keys)
        stored_keys = set(stored_responses.values_list("query", "key"))
        for query in batch:
            for response_key in response_keys:
                if (query.id, response_key) in stored_keys:
                    context.skip_completed_item()
                else:
                    yield query, response_key
