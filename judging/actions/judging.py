"""Starting and running the jobs that judge responses."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import QuerySet

from apter.backends.scheduler import Task, run_tasks
from apter.errors import ApterError, InvalidInputError
from apter.judge import BaseJudge
from apter.text import format_count
from judging.actions.judges import activate_judge
from judging.actions.verdicts import (
    STORED_VERDICT_FIELDS,
    EffectivePolicy,
    ItemVerdictMap,
    StoredVerdict,
    set_effective_verdicts,
    store_item_verdicts,
)
from judging.models import EffectiveVerdict, Judge, Response
from judging.runtime import build_judge
from judging.selectors.responses import get_judgeable_responses
from judging.selectors.verdicts import ResponseItemKey
from judging.verdict_cache import ProjectVerdictCache
from rubrics.models import Item
from rubrics.selectors.items import get_items_by_rubric
from workspace.actions.audit import record_audit_entry
from workspace.db.batches import iter_batches
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import Job, User

FLUSH_INTERVAL_SECONDS = 0.2


@dataclass
class JudgingResult:
    """The number of verdicts that a job stored, and the reasons of the unscored ones among them."""

    verdict_count: int = 0
    unscored_reasons: Counter[str] = field(default_factory=Counter)


@transaction.atomic
def start_judging(judge: Judge, model: str = "", *, actor: User) -> Job:
    """Make `judge` the active one, and enqueue a job that judges the responses from `model`, or all if it is empty."""
    response_count = get_judgeable_responses(judge.project, model).count()
    if not response_count:
        raise InvalidInputError("No response has a rubric to be judged by. Add responses and rubrics first.")
    activate_judge(judge)
    title = f"Judge {format_count(response_count, 'response')} with {judge.name}"
    return _enqueue_judging_job(judge, "judging.judge", {"model": model}, title, actor)


@transaction.atomic
def start_retry(judge: Judge, *, actor: User) -> Job:
    """Enqueue a job that judges again the items that `judge` left unscored."""
    if judge.taxonomy_id:
        raise InvalidInputError(f"{judge.name} applies a taxonomy. Classify the responses again, from its page.")
    if not judge.can_run:
        raise InvalidInputError(
            f"The model of {judge.name} has been changed or removed. Judge the responses with another."
        )
    return _enqueue_judging_job(judge, "judging.retry", {}, f"Retry the unscored verdicts of {judge.name}", actor)


def judge_responses(
    judge: Judge, responses: QuerySet[Response], context: JobContext, effective_policy: EffectivePolicy = "always"
) -> JudgingResult:
    """Judge the items of `responses` that `judge` has not scored, storing the verdicts as they arrive.

    With the `effective_policy` "gaps", items that another judge or a reviewer has scored are skipped too.
    Raises ApterError if every new verdict is unscored.
    """
    cache = ProjectVerdictCache(context.project)
    library_judge = build_judge(judge, context, cache)
    buffer = _VerdictBuffer(judge, cache, effective_policy)

    def iter_tasks() -> Iterator[Task[ItemVerdictMap]]:
        for batch in iter_batches(responses):
            items_by_rubric = get_items_by_rubric(response.query.rubric_id for response in batch)
            scored_keys = _reuse_scored_verdicts(judge, batch, effective_policy)
            for response in batch:
                items = items_by_rubric[response.query.rubric_id]
                pending_items = [item for item in items if (response.id, item.item_version_id) not in scored_keys]
                if pending_items:
                    yield _judge_items(library_judge, response, pending_items, [item.weight for item in items])
                else:
                    context.skip_completed_item()

    def send_heartbeat() -> None:
        buffer.flush_if_stale()
        context.send_heartbeat()

    context.start_progress(responses.count(), f"Judging with {judge.name}.")
    result = JudgingResult()
    try:
        for verdicts in run_tasks(iter_tasks(), library_judge.models, send_heartbeat):
            buffer.add_verdicts(verdicts)
            result.verdict_count += len(verdicts)
            result.unscored_reasons.update(verdict.reason for verdict in verdicts.values() if verdict.met is None)
            buffer.flush_if_stale()
            context.advance_progress()
    finally:
        buffer.flush()
    require_any_scored(judge, result.unscored_reasons, result.verdict_count)
    return result


def require_any_scored(judge: Judge, unscored_reasons: Counter[str], total_count: int) -> None:
    """Raise ApterError if `unscored_reasons` accounts for all of the `total_count` results of `judge`."""
    if unscored_reasons and unscored_reasons.total() == total_count:
        [(most_common_reason, _count)] = unscored_reasons.most_common(1)
        raise ApterError(
            f"{judge.name} scored nothing. Unscored: {total_count:,}. The most common cause: {most_common_reason}"
        )


def _enqueue_judging_job(judge: Judge, kind: str, options: dict[str, str], title: str, actor: User) -> Job:
    """Enqueue a job of `kind`. `options` go into both its payload and the audit entry."""
    project = judge.project
    record_audit_entry(project, "judging.requested", actor=actor, judge=judge.name, **options)
    payload = {"judge_id": judge.id, **options}
    return enqueue_job(project, kind, payload, actor=actor, title=title)


def _judge_items(
    library_judge: BaseJudge, response: Response, items: Sequence[Item], rubric_weights: Sequence[float]
) -> Task[ItemVerdictMap]:
    query = response.query
    case_items = [item.to_case_item() for item in items]
    verdicts = yield from library_judge.judge_response(
        query.prompt, response.text, case_items, query.reference, rubric_weights=rubric_weights
    )
    return {(response.id, item.item_version_id): verdict for item, verdict in zip(items, verdicts, strict=True)}


def _reuse_scored_verdicts(
    judge: Judge, responses: list[Response], effective_policy: EffectivePolicy
) -> set[ResponseItemKey]:
    """Return the keys in `responses` that need no new verdict from `judge`.

    With the `effective_policy` "always", its existing scored verdicts also become effective again.
    """
    verdicts = judge.verdicts.filter(response__in=responses)
    if effective_policy == "gaps":
        effective_verdicts = EffectiveVerdict.objects.filter(response__in=responses)
        scored_verdicts = effective_verdicts.exclude(reviewer_verdict=None, verdict__met=None)
        scored_keys = set(scored_verdicts.values_list("response", "item_version"))
        retry_keys = set(verdicts.filter(met=None).values_list("response", "item_version"))
        return scored_keys - retry_keys
    stored_verdicts = [StoredVerdict(*row) for row in verdicts.exclude(met=None).values_list(*STORED_VERDICT_FIELDS)]
    if effective_policy == "always":
        set_effective_verdicts(stored_verdicts)
    return {(verdict.response_id, verdict.item_version_id) for verdict in stored_verdicts}


class _VerdictBuffer:
    """Batches writes, because one transaction per response would take longer than a fast judge does."""

    def __init__(self, judge: Judge, cache: ProjectVerdictCache, effective_policy: EffectivePolicy) -> None:
        self._judge = judge
        self._cache = cache
        self._effective_policy = effective_policy
        self._pending_verdicts: ItemVerdictMap = {}
        self._flushed_at = 0.0

    def add_verdicts(self, verdicts: ItemVerdictMap) -> None:
        self._pending_verdicts |= verdicts

    def flush_if_stale(self) -> None:
        """Flush if verdicts are pending and the last flush was at least `FLUSH_INTERVAL_SECONDS` ago."""
        if self._pending_verdicts and time.monotonic() - self._flushed_at >= FLUSH_INTERVAL_SECONDS:
            self.flush()

    def flush(self) -> None:
        self._cache.flush()
        store_item_verdicts(self._judge, self._pending_verdicts, self._effective_policy)
        self._pending_verdicts = {}
        self._flushed_at = time.monotonic()
