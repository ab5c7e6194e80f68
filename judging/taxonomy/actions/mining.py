"""Mining a project's wrong traces for failure modes."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from django.db import transaction

from apter.backends.base import Model
from apter.backends.scheduler import Task, gather, run_tasks, with_key
from apter.errors import InvalidInputError
from apter.taxonomy import FailureMode, Taxonomy
from apter.taxonomy.mining import (
    Diagnosis,
    WrongTrace,
    build_gold_solution,
    build_taxonomy,
    build_wrong_trace,
    diagnose_trace,
    find_duplicate_mode_id,
    is_held_out,
)
from apter.taxonomy.modes import Source
from apter.taxonomy.sampling import SAMPLING_TEMPERATURE, mark_answer, select_checkable_queries
from apter.text import format_count
from judging.actions.sampling import SamplingConfig, sample_responses
from judging.models import Response
from judging.selectors.responses import get_non_rollout_responses
from judging.taxonomy.actions.versions import create_mined_version
from judging.taxonomy.selectors import get_labelled_traces
from workspace.actions.audit import record_audit_entry
from workspace.db.batches import iter_batches, iter_chunks
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import Connection, Job, Project, User
from workspace.selectors.connections import get_connection

MIN_ANSWER_TOKENS = 4

ConfirmedFailures = Mapping[int, Sequence[str]]
"""Descriptions of the failures that reviewers confirmed, by response ID."""


@dataclass(frozen=True)
class MiningConfig:
    """The payload of a mining job.

    If `policy_connection_id` is set, that model first samples `per_query` answers of up to `max_tokens` tokens to
    each query whose reference a rule can check.
    """

    miner_connection_id: int
    max_traces: int = 200
    use_holdout: bool = True
    discard_existing_modes: bool = False
    policy_connection_id: int | None = None
    per_query: int = 2
    max_tokens: int = 512


@dataclass(frozen=True)
class MiningResult:
    """The new version's `note`, the errors that were named and merged into `taxonomy`, and any failed diagnoses."""

    note: str
    error_count: int
    taxonomy: Taxonomy
    failure_reasons: Counter[str]


@transaction.atomic
def start_mining(project: Project, config: MiningConfig, *, actor: User) -> Job:
    """Enqueue a mining job. The annotation app handles it, because it supplies the confirmed failures."""
    # The project API returns audit details, so they have the API's field names.
    record_audit_entry(
        project,
        "mining.requested",
        actor=actor,
        miner=config.miner_connection_id,
        most=config.max_traces,
        hold_back=config.use_holdout,
        afresh=config.discard_existing_modes,
        policy=config.policy_connection_id,
        per_query=config.per_query,
        max_tokens=config.max_tokens,
    )
    return enqueue_job(
        project,
        "annotation.mine",
        asdict(config),
        actor=actor,
        title="Mine the wrong traces",
    )


def mine_taxonomy(config: MiningConfig, confirmed_failures: ConfirmedFailures, context: JobContext) -> MiningResult:
    """Diagnose wrong traces, merge their errors into a new draft version, and start proposing the recurring modes."""
    project = context.project
    connection = get_connection(project, config.miner_connection_id)
    if config.policy_connection_id:
        _sample_policy_responses(get_connection(project, config.policy_connection_id), config, context)
    _mark_final_answers(context)
    traces = _select_wrong_traces(project, config, confirmed_failures)
    model = context.model_clients.open_model(connection)
    mined_modes, failure_reasons = _diagnose_traces(model, traces, context)

    context.set_message("Clustering the keywords, and merging duplicates.")
    clustering_task = build_taxonomy(model, mined_modes, (response.query.key for response in traces))
    [taxonomy] = run_tasks([clustering_task], [model], context.send_heartbeat)
    existing_modes = _get_existing_modes(project, config)
    matching_task = gather(find_duplicate_mode_id(model, mode, existing_modes) for mode in taxonomy.modes)
    [duplicate_ids] = run_tasks([matching_task], [model], context.send_heartbeat)

    note = f"Mined from {format_count(len(traces), 'trace')} by {connection.name}"
    with transaction.atomic():
        create_mined_version(
            project, taxonomy, duplicate_ids, note, discard_existing_modes=config.discard_existing_modes
        )
        payload = {"connection_id": connection.id}
        enqueue_job(project, "judging.propose", payload, actor=context.user, even_if_running=True)
    return MiningResult(note, len(mined_modes), taxonomy, failure_reasons)


def _sample_policy_responses(policy: Connection, config: MiningConfig, context: JobContext) -> None:
    """Sample answers from `policy` to the first `config.max_traces` queries whose reference a rule can check."""
    queries = context.project.queries
    rows = queries.order_by("id").values_list("id", "split", "reference", named=True)
    query_ids = [row.id for row in select_checkable_queries(rows, config.max_traces)]
    if not query_ids:
        raise InvalidInputError(
            "No query has a reference that is mathematics or a choice, so no answer could be checked."
        )
    sampling_config = SamplingConfig(config.per_query, config.max_tokens, SAMPLING_TEMPERATURE)
    sample_responses(policy, sampling_config, context, queries.filter(id__in=query_ids))


def _mark_final_answers(context: JobContext) -> None:
    """Set `correct` on each unlabelled response whose final answer a rule can compare with the reference."""
    responses = get_non_rollout_responses(context.project).filter(correct=None, cut_off=False)
    responses = responses.exclude(query__reference="")
    context.start_progress(responses.count(), "Checking the final answers.")
    for batch in iter_batches(responses):
        for response in batch:
            is_correct = mark_answer(response.text, response.query.reference)
            if is_correct is not None:
                Response.objects.filter(id=response.id).update(correct=is_correct)
            context.advance_progress()


def _get_existing_modes(project: Project, config: MiningConfig) -> list[FailureMode]:
    """Return the modes that mining adds to: the latest version's, unless `config` discards them."""
    latest_version = None if config.discard_existing_modes else project.taxonomies.first()
    return latest_version.content.modes if latest_version else []


def _select_wrong_traces(
    project: Project, config: MiningConfig, confirmed_failures: ConfirmedFailures
) -> dict[Response, WrongTrace]:
    """Return a seeded sample of up to `config.max_traces` wrong traces that no existing mode was mined from."""
    existing_modes = _get_existing_modes(project, config)
    mined_sources = {(source.query, source.response) for mode in existing_modes for source in mode.sources}
    wrong_responses = get_labelled_traces(project).filter(is_wrong=True, query__split="train")
    response_ids = sorted({*wrong_responses.values_list("id", flat=True), *confirmed_failures})

    traces = {}
    for response in _iter_shuffled_responses(response_ids):
        query = response.query
        if (query.key, response.key) in mined_sources or (config.use_holdout and is_held_out(query.key)):
            continue
        gold_solution = build_gold_solution(query.reference, query.extra)
        trace = build_wrong_trace(query.prompt, response.text, gold_solution, confirmed_failures.get(response.id, []))
        if trace:
            traces[response] = trace
        if len(traces) == config.max_traces:
            break
    if not traces:
        holdout_note = " Some queries are held out." if config.use_holdout else ""
        raise InvalidInputError(
            "There is no new wrong trace to mine. One needs the train split, and either a reference that it gets "
            f"wrong or a failure that a reviewer has confirmed.{holdout_note}"
        )
    return traces


def _iter_shuffled_responses(response_ids: list[int]) -> Iterator[Response]:
    """Yield the responses with `response_ids` in a seeded random order, loading one chunk at a time."""
    shuffled_ids = random.Random(0).sample(response_ids, len(response_ids))
    for chunk in iter_chunks(shuffled_ids):
        responses_by_id = Response.objects.select_related("query").in_bulk(chunk)
        yield from (responses_by_id[response_id] for response_id in chunk if response_id in responses_by_id)


def _diagnose_traces(
    model: Model, traces: Mapping[Response, WrongTrace], context: JobContext
) -> tuple[list[FailureMode], Counter[str]]:
    """Return one mode for each of `traces` that `model` could diagnose, and the reasons why it failed on the others.

    Raises InvalidInputError if it diagnosed none.
    """
    context.start_progress(len(traces), "Compressing the wrong traces, and naming their errors.")
    tasks = (with_key(response, _get_or_create_diagnosis(model, response, trace)) for response, trace in traces.items())
    modes = []
    failure_reasons = Counter[str]()
    for response, diagnosis in run_tasks(tasks, [model], context.send_heartbeat):
        modes += diagnosis.build_modes(Source(query=response.query.key, response=response.key))
        if diagnosis.error_message:
            failure_reasons[diagnosis.error_message] += 1
        context.advance_progress()
    if not modes:
        message = f"The model named no error in {format_count(len(traces), 'trace')}."
        if failure_reasons:
            [(most_common_reason, _count)] = failure_reasons.most_common(1)
            message += f" It failed on {failure_reasons.total():,}: {most_common_reason}"
        raise InvalidInputError(message)
    # Tasks finish in any order. Sorting makes the clustering reproducible.
    modes.sort(key=lambda mode: (mode.sources[0].query, mode.sources[0].response))
    return modes, failure_reasons


def _get_or_create_diagnosis(model: Model, response: Response, trace: WrongTrace) -> Task[Diagnosis]:
    """Return the stored diagnosis of `trace` by `model`, or ask for one. Only one that names an error is stored."""
    cache_key = trace.compute_cache_key(model)
    stored_diagnosis = response.diagnoses.filter(key=cache_key).first()
    if stored_diagnosis:
        return Diagnosis.model_validate(stored_diagnosis.result)
    diagnosis = yield from diagnose_trace(model, trace)
    if diagnosis.error:
        response.diagnoses.create(key=cache_key, result=diagnosis.model_dump())
    return diagnosis
