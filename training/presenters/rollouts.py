"""The rows of the pages that list a run's rollouts and SFT samples."""

from collections.abc import Sequence
from typing import NamedTuple

from apter.cases import ANY_ERROR_ITEM
from apter.judge import ItemVerdict
from apter.training.repair import compute_verdict_score
from judging.selectors.scores import ItemResult, get_scored_responses
from rubrics.models import Item
from rubrics.selectors.items import get_items_by_rubric
from training.models import Run, SftSample, StoredRollout
from training.models.repairs import ITEM_VERDICTS_ADAPTER


class RolloutRow(NamedTuple):
    rollout: StoredRollout
    item_results: list[ItemResult]


class SampleItemRow(NamedTuple):
    """One item's verdicts on the original response and on the sample that rewrites it."""

    item: Item
    original_verdict: ItemVerdict | None
    verdict: ItemVerdict | None


class SampleRow(NamedTuple):
    sample: SftSample
    item_rows: list[SampleItemRow]
    original_score: float | None
    score: float | None


def build_rollout_rows(rollouts: Sequence[StoredRollout], *, only_own_criterion: bool) -> list[RolloutRow]:
    """Pair `rollouts` with their item results: all, or with `only_own_criterion` those that each was stored for."""
    scored_responses = get_scored_responses(
        [rollout.response for rollout in rollouts], [rollout.rubric_id for rollout in rollouts]
    )
    rows = []
    for rollout, scored_response in zip(rollouts, scored_responses, strict=True):
        item_results = list(scored_response.item_results)
        if only_own_criterion:
            criteria = {rollout.criterion, ANY_ERROR_ITEM.criterion}
            item_results = [result for result in item_results if result.item.criterion in criteria]
        rows.append(RolloutRow(rollout, item_results))
    return rows


def build_sample_rows(run: Run, samples: Sequence[SftSample]) -> list[SampleRow]:
    """Pair `samples` with their scores and verdicts, which match the rubric's items only under the rubric reward."""
    items_by_rubric = get_items_by_rubric(sample.rubric_id for sample in samples)
    has_item_verdicts = run.config.reward == "rubric"
    return [
        _build_sample_row(sample, items_by_rubric[sample.rubric_id] if has_item_verdicts else []) for sample in samples
    ]


def _build_sample_row(sample: SftSample, items: Sequence[Item]) -> SampleRow:
    original_verdicts = ITEM_VERDICTS_ADAPTER.validate_python(sample.original_verdicts)
    verdicts = ITEM_VERDICTS_ADAPTER.validate_python(sample.verdicts)
    item_rows = []
    if original_verdicts or verdicts:
        for index, item in enumerate(items):
            original_verdict = original_verdicts[index] if original_verdicts else None
            verdict = verdicts[index] if verdicts else None
            item_rows.append(SampleItemRow(item, original_verdict, verdict))
    case_items = [item.to_case_item() for item in items]
    return SampleRow(
        sample,
        item_rows,
        original_score=compute_verdict_score(case_items, original_verdicts),
        score=compute_verdict_score(case_items, verdicts),
    )
