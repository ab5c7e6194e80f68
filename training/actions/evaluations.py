"""Evaluations: a model and its base model answer the held-out queries, and the responses are scored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from apter.answers import get_answer_kind
from apter.errors import InvalidInputError
from apter.rules import check_final_answer
from apter.scoring import score
from apter.thinking import split_thinking
from judging.actions.judging import judge_responses
from judging.actions.sampling import SamplingConfig, sample_responses
from judging.models import Judge, Response
from rubrics.models import Item
from rubrics.selectors.items import get_items_by_rubric
from training.actions.snapshots import extract_snapshot
from training.models import Evaluation, EvaluationResult, Snapshot
from training.selectors.queries import get_held_out_queries
from workspace.actions.audit import record_audit_entry
from workspace.db.batches import iter_batches
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import Connection, Project, User

MIN_OUTPUT_TOKENS = 4
DEFAULT_OUTPUT_TOKENS = 1024
SPLIT_CHOICES = [("", "Validation and test"), ("validation", "Validation"), ("test", "Test")]
SNAPSHOT_CONCURRENCY = 32
MAX_SET_NAME_LENGTH = 200


class EvaluationSummary(NamedTuple):
    scored_count: int
    missing_count: int
    """The number of responses whose model call failed."""


@transaction.atomic
def start_evaluation(
    project: Project,
    subject: Connection | Snapshot,
    base: Connection | None,
    judge: Judge,
    sampling: SamplingConfig,
    *,
    actor: User,
) -> Evaluation:
    """Create and enqueue an evaluation of `subject`. For a snapshot, `base` defaults to the policy of its run."""
    if not get_held_out_queries(project, sampling.split).exists():
        raise InvalidInputError(
            "No validation or test query has a calibrated rubric or a reference. Import some with that split."
        )
    evaluation = Evaluation(project=project, judge=judge, sampling=asdict(sampling))
    if isinstance(subject, Snapshot):
        base = base or project.connections.filter(model=subject.run.policy, base_url="").first()
        evaluation.snapshot = subject
        evaluation.name = str(subject)
    else:
        evaluation.connection = subject
        evaluation.name = subject.name
    if base == subject:
        raise InvalidInputError(f"{evaluation.name} cannot be compared with itself. Choose another model, or none.")
    evaluation.base = base
    evaluation.base_name = base.name if base else ""
    evaluation.save()

    evaluation.job = enqueue_job(
        project,
        "training.evaluate",
        {"evaluation_id": evaluation.id},
        actor=actor,
        title=f"Evaluate {evaluation.name}",
    )
    evaluation.save()
    record_audit_entry(project, "evaluation.requested", actor=actor, name=evaluation.name)
    return evaluation


def run_evaluation(evaluation: Evaluation, context: JobContext) -> EvaluationSummary:
    """Sample, judge and score the responses, and replace the results. Existing responses and verdicts are reused."""
    sampling = SamplingConfig(**evaluation.sampling)
    queries = get_held_out_queries(context.project, sampling.split)
    subject = evaluation.connection
    if evaluation.snapshot:
        directory = extract_snapshot(evaluation.snapshot)
        subject = Connection(name=evaluation.name, model=str(directory), concurrency=SNAPSHOT_CONCURRENCY)
        queries = queries.exclude(id__in=evaluation.snapshot.run.run_rubrics.values("rubric__query"))
    if not subject:
        raise InvalidInputError(f"The model {evaluation.name} has been removed. Start another evaluation.")
    if evaluation.base_name and not evaluation.base:
        raise InvalidInputError(f"The base model {evaluation.base_name} has been removed. Start another evaluation.")

    results = _evaluate_model(evaluation, subject, queries, context, is_base=False)
    if evaluation.base:
        results += _evaluate_model(evaluation, evaluation.base, queries, context, is_base=True)
    with transaction.atomic():
        evaluation.results.all().delete()
        EvaluationResult.objects.bulk_create(results, batch_size=1000)

    model_count = 2 if evaluation.base else 1
    expected_count = queries.count() * sampling.per_query * model_count
    return EvaluationSummary(scored_count=len(results), missing_count=expected_count - len(results))


def _evaluate_model(
    evaluation: Evaluation, connection: Connection, queries: QuerySet[Any], context: JobContext, *, is_base: bool
) -> list[EvaluationResult]:
    """Sample the responses of `connection` to `queries`, judge them, and return an unsaved result for each."""
    sampling = SamplingConfig(**evaluation.sampling)
    sample_responses(connection, sampling, context, queries)
    responses = Response.objects.filter(key__in=sampling.build_response_keys(connection)).select_related("query")
    calibrated_queries = queries.filter(state="calibrated")
    judgeable_responses = responses.filter(query__in=calibrated_queries.values("id"))
    judge_responses(evaluation.judge, judgeable_responses, context, effective_policy="gaps")

    context.set_message("Checking the final answers.")
    calibrated_rubric_ids = set(calibrated_queries.values_list("rubric", flat=True))
    results = []
    for batch in iter_batches(responses.filter(query__in=queries.values("id"))):
        rubric_ids = calibrated_rubric_ids.intersection(response.query.rubric_id for response in batch)
        items_by_rubric = get_items_by_rubric(rubric_ids)
        verdicts = evaluation.judge.verdicts.filter(response__in=batch).values_list("response", "item_version", "met")
        met_by_key = {(response_id, item_version_id): met for response_id, item_version_id, met in verdicts}
        for response in batch:
            items = items_by_rubric[response.query.rubric_id]
            results.append(_build_result(evaluation, response, items, met_by_key, is_base))
            context.send_heartbeat()
    return results


def _build_result(
    evaluation: Evaluation,
    response: Response,
    items: Sequence[Item],
    met_by_key: Mapping[tuple[int, int], bool | None],
    is_base: bool,
) -> EvaluationResult:
    """Score `response` on `items` and on its reference. `met_by_key` is keyed by response and item version ID."""
    weighted_verdicts_by_criterion = defaultdict(list)
    for item in items:
        met = met_by_key.get((response.id, item.item_version_id))
        weighted_verdicts_by_criterion[item.criterion].append((item.weight, met))
    query = response.query
    reference_kind = get_answer_kind(query.reference)
    return EvaluationResult(
        evaluation=evaluation,
        response=response,
        is_base=is_base,
        set_name=str(query.extra.get("set") or query.split.title())[:MAX_SET_NAME_LENGTH],
        has_rubric=bool(items),
        score=score(pair for pairs in weighted_verdicts_by_criterion.values() for pair in pairs),
        criterion_scores={criterion: score(pairs) for criterion, pairs in weighted_verdicts_by_criterion.items()},
        reference_kind=reference_kind or "",
        is_correct=check_final_answer(split_thinking(response.text).answer, query.reference)
        if reference_kind
        else None,
    )
