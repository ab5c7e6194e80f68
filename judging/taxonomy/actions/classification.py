"""Classifying responses by the error taxonomy."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apter.backends.scheduler import Task, run_tasks, with_key
from apter.cases import Item
from apter.errors import InvalidInputError
from apter.judge import ItemVerdict
from apter.taxonomy.classifier import Classification, Classifier
from apter.text import format_count
from judging.actions.judges import create_judge
from judging.actions.judging import require_any_scored
from judging.actions.verdicts import store_item_verdicts
from judging.models import Judge, Response, Taxonomy
from judging.runtime import build_judge
from judging.selectors.responses import get_non_rollout_responses
from judging.taxonomy.actions.versions import prune_version
from judging.taxonomy.selectors import (
    get_classified_responses,
    get_labelled_traces,
    get_latest_classifier_judge,
    require_latest_taxonomy,
)
from judging.verdict_cache import ProjectVerdictCache
from rubrics.actions.checklists import ensure_checklists
from rubrics.actions.versions import NewRubricVersion
from rubrics.selectors.items import get_items_by_rubric
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project
from workspace.db.batches import iter_batches
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import Job, Project, User

STORE_BATCH_SIZE = 20
MAX_BASE_NAME_LENGTH = 160
ChecklistVerdicts = Sequence[tuple[Item, ItemVerdict]]
"""The "any error" item and each mode that was checked on one response, with their verdicts."""


@dataclass
class ClassificationResult:
    """How many responses a job classified, in how many it detected an error, and why any are unscored."""

    response_count: int
    wrong_count: int = 0
    unscored_reasons: Counter[str] = field(default_factory=Counter)


@transaction.atomic
def get_or_create_classifier_judge(base: Judge, taxonomy: Taxonomy) -> Judge:
    """Return the judge that applies `taxonomy` with `base`. Its verdicts and its trust are separate from the base's."""
    project = base.project
    lock_project(project)
    configuration = {"mode": "taxonomy", "member_ids": [base.id], "taxonomy": taxonomy}
    existing_judge = project.judges.filter(**configuration).first()
    if existing_judge:
        return existing_judge
    return create_judge(project, f"{base.name[:MAX_BASE_NAME_LENGTH]} with taxonomy {taxonomy.number}", **configuration)


def build_classifier(
    judge: Judge, context: JobContext, cache: ProjectVerdictCache, require_answer: bool = False
) -> Classifier:
    """Build the library classifier for a taxonomy's `judge`. With `require_answer`, giving no answer is an error."""
    assert judge.taxonomy
    base_judge = build_judge(judge.members[0], context, cache)
    return Classifier(base_judge, judge.taxonomy.content, require_answer=require_answer)


@transaction.atomic
def start_classification(base: Judge, only_labelled: bool, *, actor: User) -> Job:
    """Enqueue a job in which `base` applies the latest taxonomy to all responses, or to the labelled ones."""
    project = base.project
    taxonomy = require_latest_taxonomy(project)
    response_count = _get_classifiable_responses(project, only_labelled).count()
    if not response_count:
        description = "labelled responses" if only_labelled else "responses"
        raise InvalidInputError(f"There are no {description} to classify.")
    judge = get_or_create_classifier_judge(base, taxonomy)
    record_audit_entry(project, "classifying.requested", actor=actor, judge=judge.name)
    return enqueue_job(
        project,
        "judging.classify",
        {"judge_id": judge.id, "only_labelled": only_labelled},
        actor=actor,
        title=f"Classify {format_count(response_count, 'response')} with {judge.name}",
    )


@transaction.atomic
def prune_and_retest(version: Taxonomy, *, actor: User) -> Taxonomy:
    """Prune `version`, start classifying the labelled responses with the pruned version, and return that."""
    judge = get_latest_classifier_judge(version.project)
    pruned_version = prune_version(version, actor=actor)
    if judge and judge.can_run:
        start_classification(judge.members[0], only_labelled=True, actor=actor)
    return pruned_version


def classify_responses(judge: Judge, only_labelled: bool, context: JobContext) -> ClassificationResult:
    """Classify the responses that the taxonomy's `judge` has not scored, storing the verdicts in batches.

    Raises ApterError if every one of them is unscored.
    """
    cache = ProjectVerdictCache(context.project)
    classifier = build_classifier(judge, context, cache)
    responses = _get_classifiable_responses(context.project, only_labelled)
    responses = responses.exclude(id__in=get_classified_responses(judge).values("id"))
    pending_verdicts: dict[Response, ChecklistVerdicts] = {}

    def iter_tasks() -> Iterator[Task[tuple[Response, Classification]]]:
        for batch in iter_batches(responses):
            for response in batch:
                yield with_key(response, classifier.classify_trace(response.query.prompt, response.text))

    def flush_verdicts() -> None:
        cache.flush()
        store_classifications(judge, pending_verdicts)
        pending_verdicts.clear()
        if get_classified_responses(judge).exists():
            Judge.objects.filter(id=judge.id).update(classified_at=timezone.now())

    result = ClassificationResult(responses.count())
    context.start_progress(result.response_count, f"Classifying with {judge.name}.")
    try:
        for response, classification in run_tasks(iter_tasks(), classifier.models, context.send_heartbeat):
            pending_verdicts[response] = classification.verdicts
            trace_verdict = classification.trace_verdict
            if trace_verdict.met is None:
                result.unscored_reasons[trace_verdict.reason] += 1
            elif trace_verdict.met:
                result.wrong_count += 1
            if len(pending_verdicts) >= STORE_BATCH_SIZE:
                flush_verdicts()
            context.advance_progress()
    finally:
        flush_verdicts()
    require_any_scored(judge, result.unscored_reasons, result.response_count)
    return result


@transaction.atomic
def store_classifications(judge: Judge, verdicts_by_response: Mapping[Response, ChecklistVerdicts]) -> None:
    """Assign each response the checklist of the modes that were checked on it, and store the verdicts of `judge`."""
    items_by_response = {
        response: [item for item, _verdict in verdicts] for response, verdicts in verdicts_by_response.items()
    }
    assign_checklists(judge.project, items_by_response)
    items_by_checklist = get_items_by_rubric(response.checklist_id for response in verdicts_by_response)
    item_verdicts = {}
    for response, verdicts in verdicts_by_response.items():
        for item, (_case_item, verdict) in zip(items_by_checklist[response.checklist_id], verdicts, strict=True):
            # The verdict's members are those of the base judge, not those of `judge`, so they are not stored.
            item_verdicts[response.id, item.item_version_id] = replace(verdict, members=())
    store_item_verdicts(judge, item_verdicts)


def assign_checklists(project: Project, items_by_response: Mapping[Response, list[Item]]) -> None:
    """Set each response's `checklist` to a rubric version with its items, creating the versions that are missing."""
    versions = [NewRubricVersion(response.query, items) for response, items in items_by_response.items()]
    checklist_ids = ensure_checklists(project, versions)
    for response, checklist_id in zip(items_by_response, checklist_ids, strict=True):
        response.checklist_id = checklist_id
    Response.objects.bulk_update(items_by_response, ["checklist"])


def _get_classifiable_responses(project: Project, only_labelled: bool) -> QuerySet[Response]:
    return get_labelled_traces(project) if only_labelled else get_non_rollout_responses(project)
