"""Ranking of verdicts for prioritized review, and storage of the highest priorities."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from django.db import transaction
from django.db.models import Max, Q, QuerySet

from annotation.models import Label, LexicalOverlap, ReviewPriority, ReviewQueue, Task
from annotation.selectors.queue import get_subdomains_by_criterion
from annotation.selectors.verdicts import get_prioritizable_verdicts
from apter.judge.calibrated import compute_log_odds
from apter.review.overlap import Overlap, PassageMatcher, split_sentences
from apter.review.prioritizer import ReviewPrioritizer, VerdictFeatures
from apter.review.queue import RERANK_INTERVAL
from apter.scoring import compute_score_effects
from apter.stats.logistic import Array
from apter.text import compute_digest
from apter.thinking import split_thinking
from judging.models import Response, Verdict
from judging.selectors.verdicts import ResponseItemKey
from rubrics.models import Item, Rubric
from rubrics.selectors.items import get_items_by_rubric
from workspace.db.batches import iter_chunks
from workspace.jobs.queue import enqueue_job
from workspace.models import Job, Project

MAX_RANKED_RESPONSES = 50_000
MAX_PRIORITIES_PER_SUBDOMAIN = 300
COOLDOWN_FACTOR = 4
"""The pause after a ranking, as a multiple of its duration, so that a large project cannot monopolize a worker."""
RANKING_JOB_KIND = "annotation.rank"

Heartbeat = Callable[[], object]


class _VerdictRow(NamedTuple):
    response_id: int
    item_version_id: int
    criterion: str
    met: bool
    judge_id: int
    reviewer_verdict: bool | None


def enqueue_ranking_if_stale(queue: ReviewQueue) -> None:
    """Queue a ranking job if its inputs changed and the cooldown has ended. The caller locks and saves `queue`."""
    active_judge_id = queue.project.judges.filter(is_active=True).values_list("id", flat=True).first()
    input_digest = compute_digest(
        _get_max_id(Verdict), _get_max_id(Rubric), _get_max_id(Label) // RERANK_INTERVAL, active_judge_id
    )
    if input_digest != queue.ranking_digest and time.time() >= queue.next_ranking_time:
        queue.ranking_digest = input_digest
        enqueue_job(queue.project, RANKING_JOB_KIND, {}, actor=None)


def rank_project(project: Project, heartbeat: Heartbeat) -> None:
    """Replace the stored priorities of `project` with a ranking of its newest `MAX_RANKED_RESPONSES` responses."""
    start_time = time.time()
    responses = Response.objects.filter(query__project=project).order_by("-id")
    response_ids = responses.values_list("id", flat=True)
    newest_excluded_id = response_ids[MAX_RANKED_RESPONSES : MAX_RANKED_RESPONSES + 1].first() or 0
    priorities = _build_priorities(project, responses.filter(id__gt=newest_excluded_id), heartbeat)
    with transaction.atomic():
        cooldown_seconds = COOLDOWN_FACTOR * (time.time() - start_time)
        ReviewQueue.objects.filter(project=project).update(next_ranking_time=time.time() + cooldown_seconds)
        project.review_priorities.all().delete()
        ReviewPriority.objects.bulk_create(priorities, ignore_conflicts=True)
    project.jobs.filter(kind=RANKING_JOB_KIND, state=Job.State.DONE).delete()


def rank_responses(project: Project, response_ids: list[int]) -> None:
    """Add priorities for `response_ids`, for a request that cannot wait for the ranking job."""
    if response_ids:
        priorities = _build_priorities(project, Response.objects.filter(id__in=response_ids), lambda: None)
        ReviewPriority.objects.bulk_create(priorities, ignore_conflicts=True)


def _get_max_id(model: type[Verdict | Rubric | Label]) -> int:
    return model.objects.aggregate(max_id=Max("id", default=0))["max_id"]


def _build_priorities(project: Project, responses: QuerySet[Response], heartbeat: Heartbeat) -> list[ReviewPriority]:
    """Rank the verdicts on `responses`, and return unsaved rows for the top unreviewed ones of each sub-domain."""
    responses = responses.order_by()
    verdicts = get_prioritizable_verdicts(project).filter(response__in=responses.values("id")).order_by("id")
    values = verdicts.values_list(
        "response", "item_version", "criterion", "verdict__met", "verdict__judge", "reviewer_verdict"
    )
    rows = list(map(_VerdictRow._make, values))
    if not rows:
        return []
    priority_values = _compute_priority_values(rows, responses, heartbeat)
    labels = Label.objects.filter(response__in=responses.values("id"))
    open_tasks = Task.objects.filter(project=project, is_open=True)
    excluded_keys = {
        *labels.values_list("response", "item_version"),
        *open_tasks.values_list("response", "item_versions"),
    }
    subdomains_by_criterion = get_subdomains_by_criterion(project)
    counts_by_subdomain = Counter[str]()
    priorities = []
    for index in (-priority_values).argsort(kind="stable"):
        row = rows[index]
        subdomain = subdomains_by_criterion.get(row.criterion, "")
        if counts_by_subdomain[subdomain] >= MAX_PRIORITIES_PER_SUBDOMAIN:
            continue
        if (row.response_id, row.item_version_id) in excluded_keys:
            continue
        counts_by_subdomain[subdomain] += 1
        priorities.append(
            ReviewPriority(
                project=project,
                response_id=row.response_id,
                item_version_id=row.item_version_id,
                subdomain=subdomain,
                priority=priority_values[index],
            )
        )
    return priorities


def _compute_priority_values(rows: list[_VerdictRow], responses: QuerySet[Response], heartbeat: Heartbeat) -> Array:
    """Return a priority for each of `rows`, from a model that is fitted to the rows that have a reviewer verdict."""
    keys = [(row.response_id, row.item_version_id) for row in rows]
    overlaps = _ensure_overlaps(keys, responses, heartbeat)
    score_effects = _load_score_effects(responses)
    log_odds_by_key = _load_judge_log_odds(responses, {row.judge_id for row in rows})
    features = [
        VerdictFeatures(
            row.response_id,
            row.item_version_id,
            row.criterion,
            row.met,
            score_effects.get(row.item_version_id, 0),
            log_odds_by_key[key],
            overlaps[key],
        )
        for key, row in zip(keys, rows, strict=True)
    ]
    reviewer_verdicts = {
        index: row.reviewer_verdict for index, row in enumerate(rows) if row.reviewer_verdict is not None
    }
    prioritizer = ReviewPrioritizer(features)
    return prioritizer.compute_priorities(prioritizer.predict_error_probabilities(reviewer_verdicts))


def _load_judge_log_odds(
    responses: QuerySet[Response], effective_judge_ids: set[int]
) -> defaultdict[ResponseItemKey, dict[int, float]]:
    """Return the log-odds of met by item and judge ID, from the single-model judges and `effective_judge_ids`."""
    is_included_judge = Q(judge__member_ids=[]) | Q(judge__in=effective_judge_ids)
    verdicts = Verdict.objects.filter(is_included_judge, met__isnull=False, response__in=responses.values("id"))
    rows = verdicts.values_list("response", "item_version", "judge", "met", "p")
    log_odds_by_key = defaultdict[ResponseItemKey, dict[int, float]](dict)
    for response_id, item_version_id, judge_id, met, probability in rows:
        log_odds_by_key[response_id, item_version_id][judge_id] = compute_log_odds(met, probability)
    return log_odds_by_key


def _load_score_effects(responses: QuerySet[Response]) -> dict[int, float]:
    """Map the item version IDs in the rubrics and checklists of `responses` to their effect on the score."""
    items = Item.objects.filter(
        Q(rubric__in=responses.values("query__rubric")) | Q(rubric__in=responses.values("checklist"))
    )
    weights_by_rubric = defaultdict[int, dict[int, float]](dict)
    for rubric_id, item_version_id, weight in items.values_list("rubric", "item_version", "weight"):
        weights_by_rubric[rubric_id][item_version_id] = weight
    score_effects: dict[int, float] = {}
    for weights_by_item_version in weights_by_rubric.values():
        rubric_effects = compute_score_effects(list(weights_by_item_version.values()))
        score_effects.update(zip(weights_by_item_version, rubric_effects, strict=True))
    return score_effects


def _ensure_overlaps(
    keys: list[ResponseItemKey], responses: QuerySet[Response], heartbeat: Heartbeat
) -> defaultdict[ResponseItemKey, Overlap]:
    """Return the lexical overlaps for `keys`, computing and storing those that are missing."""
    rows = LexicalOverlap.objects.filter(response__in=responses.values("id")).values_list(
        "response", "item_version", "passage_overlap", "pair_overlap", "response_overlap"
    )
    # A rubric can change during the ranking. Its removed items then get an overlap of zero.
    overlaps = defaultdict[ResponseItemKey, Overlap](lambda: Overlap(0, 0, 0))
    for response_id, item_version_id, passage_overlap, pair_overlap, response_overlap in rows:
        overlaps[response_id, item_version_id] = Overlap(passage_overlap, pair_overlap, response_overlap)
    missing_response_ids = {
        response_id for response_id, item_version_id in keys if (response_id, item_version_id) not in overlaps
    }
    for response_ids in iter_chunks(missing_response_ids):
        chunk_responses = list(Response.objects.filter(id__in=response_ids).select_related("query"))
        new_overlaps = dict(_compute_overlaps(chunk_responses))
        _store_overlaps(new_overlaps)
        overlaps.update(new_overlaps)
        heartbeat()
    return overlaps


def _compute_overlaps(responses: list[Response]) -> Iterator[tuple[ResponseItemKey, Overlap]]:
    """Yield the overlap of each of `responses` with each item of its rubric and of its checklist."""
    rubric_ids = [response.query.rubric_id for response in responses]
    checklist_ids = [response.checklist_id for response in responses]
    items_by_rubric = get_items_by_rubric(rubric_ids + checklist_ids)
    for response in responses:
        items = items_by_rubric[response.query.rubric_id] + items_by_rubric[response.checklist_id]
        item_texts = {item.item_version_id: item.item_version.text for item in items}
        # A taxonomy, which gives a response its checklist, also reads the thinking.
        graded_text = response.text if response.checklist_id else split_thinking(response.text).answer
        matcher = PassageMatcher(response.query.text, split_sentences(graded_text), list(item_texts.values()))
        for item_version_id, item_text in item_texts.items():
            yield (response.id, item_version_id), matcher.compute_overlap(item_text)


def _store_overlaps(overlaps: dict[ResponseItemKey, Overlap]) -> None:
    rows = (
        LexicalOverlap(
            response_id=response_id,
            item_version_id=item_version_id,
            passage_overlap=overlap.passage,
            pair_overlap=overlap.pair,
            response_overlap=overlap.anywhere,
        )
        for (response_id, item_version_id), overlap in overlaps.items()
    )
    LexicalOverlap.objects.bulk_create(rows, ignore_conflicts=True)
