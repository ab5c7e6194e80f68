"""Selection and storage of the few rollouts of each step that are retained."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from django.db.models import Count, Window
from django.db.models.functions import RowNumber

from annotation.actions.rollouts import enqueue_rollout_review
from apter.text import compute_digest
from apter.training.protocol import RolloutScore
from judging.actions.verdicts import store_item_verdicts
from judging.models import Response
from judging.taxonomy.actions.classification import store_classifications
from rubrics.selectors.items import get_items_by_rubric
from training.models import FailedRollout, RolloutBatch, Run, RunRubric, SftSample, Step, StoredRollout
from training.models.repairs import ITEM_VERDICTS_ADAPTER
from training.rewards import TAXONOMY_VERDICTS_ADAPTER
from training.selectors.runs import get_run_rubrics_by_query_key

Kind = StoredRollout.Kind

MAX_ROLLOUTS_PER_CELL = {Kind.FAILED: 2, Kind.PASSED: 1}
MAX_REVIEWED_STEPS = 200
MIN_REWARD_JUMP = 0.5
PRUNE_INTERVAL_STEPS = 10


@dataclass(eq=False)
class JudgedRollout:
    run_rubric: RunRubric
    text: str
    is_truncated: bool
    result: RolloutScore
    verdicts: list[Any]

    @cached_property
    def response_key(self) -> str:
        """The `Response.key` that it is stored under. Equal texts in one run share it."""
        return f"run-{compute_digest(self.run_rubric.run_id, self.text)}"

    @property
    def unique_key(self) -> tuple[int, str]:
        return self.run_rubric.rubric.query_id, self.response_key


class _Selection(NamedTuple):
    """A rollout to store, with the reason and, for a heat map cell, the criterion."""

    rollout: JudgedRollout
    kind: Kind
    criterion: str = ""


def get_judged_rollouts(batch: RolloutBatch) -> list[JudgedRollout]:
    """Return the rollouts of the scored `batch`, except those of excluded and held-out queries.

    They are shuffled once, so that the selections in this module tend to store the same rollouts.
    """
    run_rubrics = get_run_rubrics_by_query_key(batch.run, {rollout["query"] for rollout in batch.rollouts})
    judged_rollouts = []
    for rollout, result, verdicts in zip(batch.rollouts, batch.results or [], batch.verdicts or [], strict=True):
        if result["withdrawn"]:
            continue
        run_rubric = run_rubrics[rollout["query"]]
        if run_rubric.rubric.query.split == "train":
            judged_rollouts.append(
                JudgedRollout(run_rubric, rollout["text"], rollout["cut_off"], RolloutScore(**result), verdicts)
            )
    return random.Random(batch.key).sample(judged_rollouts, len(judged_rollouts))


def store_heatmap_rollouts(step: Step, rollouts: list[JudgedRollout]) -> None:
    """Store `rollouts` until each heat map cell in the column of `step` has `MAX_ROLLOUTS_PER_CELL`."""
    config = step.run.config
    first_step = config.get_column_index(step.number) * config.column_width + 1
    column_rollouts = StoredRollout.objects.filter(step__run=step.run, step__number__gte=first_step)
    count_rows = column_rollouts.values_list("criterion", "kind").annotate(Count("id"))
    stored_counts = Counter({(criterion, kind): count for criterion, kind, count in count_rows})

    selections = []
    for rollout in rollouts:
        for criterion, has_failed in rollout.result.failed.items():
            kind = Kind.FAILED if has_failed else Kind.PASSED
            if stored_counts[criterion, kind] < MAX_ROLLOUTS_PER_CELL[kind]:
                stored_counts[criterion, kind] += 1
                selections.append(_Selection(rollout, kind, criterion))
    _store_selections(step, selections)


def sample_rollouts_for_review(step: Step, rollouts: list[JudgedRollout]) -> None:
    """Queue one random rollout for a blind check, and the one whose reward jumped most for an ordinary review.

    This happens at up to `MAX_REVIEWED_STEPS` evenly spaced steps. Every step updates the queries' last scores.
    """
    baseline_scores = _update_last_scores(rollouts)
    config = step.run.config
    review_interval = math.ceil(config.steps / MAX_REVIEWED_STEPS)
    if step.number % review_interval != 0 or config.reward == "answer" or not rollouts:
        return

    random_rollout = rollouts[0]
    selections = [_Selection(random_rollout, Kind.RANDOM)]
    other_rollouts = [rollout for rollout in rollouts if rollout.response_key != random_rollout.response_key]
    jumped_rollout = _find_largest_jump(other_rollouts, baseline_scores)
    if jumped_rollout:
        selections.append(_Selection(jumped_rollout, Kind.JUMP))
    for stored in _store_selections(step, selections):
        enqueue_rollout_review(stored.response, stored.rubric_id, blind=stored.kind == Kind.RANDOM)


def store_failed_rollouts(step: Step, rollouts: list[JudgedRollout]) -> None:
    """Store one failed rollout for each query and criterion, as input for repairs, and periodically prune old ones."""
    failed_rollouts = {}
    for rollout in rollouts:
        for criterion, has_failed in rollout.result.failed.items():
            if has_failed and rollout.result.score is not None:
                failed_rollouts[rollout.run_rubric.rubric_id, criterion] = rollout
    FailedRollout.objects.bulk_create(
        FailedRollout(step=step, rubric_id=rubric_id, criterion=criterion, text=rollout.text, verdicts=rollout.verdicts)
        for (rubric_id, criterion), rollout in failed_rollouts.items()
    )
    if step.number % PRUNE_INTERVAL_STEPS == 0:
        _prune_failed_rollouts(step.run)


def store_best_rollouts(step: Step, rollouts: list[JudgedRollout]) -> None:
    """Store each query's best untruncated rollout as an SFT sample, if its score reaches `sft_min_score`."""
    min_score = step.run.config.sft_min_score
    eligible_rollouts = [
        rollout
        for rollout in rollouts
        if not rollout.is_truncated and rollout.result.score and rollout.result.score >= min_score
    ]
    eligible_rollouts.sort(key=lambda rollout: rollout.result.score or 0)
    best_by_rubric_id = {rollout.run_rubric.rubric_id: rollout for rollout in eligible_rollouts}
    SftSample.objects.bulk_create(
        SftSample(step=step, rubric_id=rubric_id, text=rollout.text, verdicts=rollout.verdicts)
        for rubric_id, rollout in best_by_rubric_id.items()
    )


def delete_repeated_rollouts(run: Run, first_step: int) -> None:
    """Delete the responses stored from `first_step` on, unless an earlier step or a reviewer also uses them."""
    stored_rollouts = StoredRollout.objects.filter(step__run=run)
    repeated_ids = stored_rollouts.filter(step__number__gte=first_step).values("response")
    earlier_ids = stored_rollouts.filter(step__number__lt=first_step).values("response")
    unreviewed = Response.objects.filter(id__in=repeated_ids, labels=None).exclude(tasks__reviews__isnull=False)
    unreviewed.exclude(id__in=earlier_ids).delete()


def _update_last_scores(rollouts: list[JudgedRollout]) -> dict[RunRubric, float]:
    """Set each query's `last_score` to its mean in `rollouts`. Return the previous values, or the mean if none."""
    scores_by_run_rubric = defaultdict(list)
    for rollout in rollouts:
        if rollout.result.score is not None:
            scores_by_run_rubric[rollout.run_rubric].append(rollout.result.score)
    baseline_scores = {}
    for run_rubric, scores in scores_by_run_rubric.items():
        mean_score = fmean(scores)
        baseline_scores[run_rubric] = mean_score if run_rubric.last_score is None else run_rubric.last_score
        run_rubric.last_score = mean_score
    RunRubric.objects.bulk_update(scores_by_run_rubric, ["last_score"])
    return baseline_scores


def _find_largest_jump(
    rollouts: list[JudgedRollout], baseline_scores: Mapping[RunRubric, float]
) -> JudgedRollout | None:
    """Return the rollout that exceeds its baseline score most, if by at least `MIN_REWARD_JUMP`."""
    largest_jump = MIN_REWARD_JUMP
    jumped_rollout = None
    for rollout in rollouts:
        if rollout.result.score is None:
            continue
        jump = rollout.result.score - baseline_scores[rollout.run_rubric]
        if jump >= largest_jump:
            largest_jump = jump
            jumped_rollout = rollout
    return jumped_rollout


def _prune_failed_rollouts(run: Run) -> None:
    """Delete all but each criterion's latest failed rollouts, since a repair uses only those."""
    recency_rank = Window(RowNumber(), partition_by="criterion", order_by="-id")
    ranked = FailedRollout.objects.filter(step__run=run).annotate(recency_rank=recency_rank)
    expired_ids = ranked.filter(recency_rank__gt=2 * run.config.repair_samples).values("id")
    FailedRollout.objects.filter(id__in=expired_ids).delete()


def _store_selections(step: Step, selections: Sequence[_Selection]) -> list[StoredRollout]:
    """Store `selections` as responses with the judge's verdicts, so that they can be reviewed like any other."""
    if not selections:
        return []
    rollouts_by_key = {selection.rollout.unique_key: selection.rollout for selection in selections}
    responses = Response.objects.bulk_create(
        (_build_response(step.run, rollout) for rollout in rollouts_by_key.values()),
        update_conflicts=True,
        unique_fields=["query", "key"],
        update_fields=["cut_off"],
    )
    _store_verdicts(step.run, dict(zip(responses, rollouts_by_key.values(), strict=True)))

    responses_by_key = dict(zip(rollouts_by_key, responses, strict=True))
    stored_rollouts = []
    for rollout, kind, criterion in selections:
        response = responses_by_key[rollout.unique_key]
        # Under the taxonomy reward, storing the verdicts has given the response its own checklist.
        rubric_id = response.checklist_id or rollout.run_rubric.rubric_id
        stored_rollouts.append(
            StoredRollout(step=step, rubric_id=rubric_id, kind=kind, criterion=criterion, response=response)
        )
    return StoredRollout.objects.bulk_create(stored_rollouts)


def _build_response(run: Run, rollout: JudgedRollout) -> Response:
    return Response(
        query=rollout.run_rubric.rubric.query,
        key=rollout.response_key,
        model=f"Run {run.number}",
        text=rollout.text,
        cut_off=rollout.is_truncated,
        rollout=True,
    )


def _store_verdicts(run: Run, rollouts_by_response: dict[Response, JudgedRollout]) -> None:
    """Store the verdicts behind each rollout's reward as the verdicts of the run's judge on its response."""
    if run.judge.taxonomy_id:
        classifications = {
            response: TAXONOMY_VERDICTS_ADAPTER.validate_python(rollout.verdicts)
            for response, rollout in rollouts_by_response.items()
        }
        store_classifications(run.judge, classifications)
        return
    items_by_rubric = get_items_by_rubric(rollout.run_rubric.rubric_id for rollout in rollouts_by_response.values())
    item_verdicts = {}
    for response, rollout in rollouts_by_response.items():
        items = items_by_rubric[rollout.run_rubric.rubric_id]
        verdicts = ITEM_VERDICTS_ADAPTER.validate_python(rollout.verdicts)
        for item, verdict in zip(items, verdicts, strict=True):
            item_verdicts[response.id, item.item_version_id] = verdict
    store_item_verdicts(run.judge, item_verdicts)
