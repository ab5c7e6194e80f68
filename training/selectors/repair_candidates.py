"""Selection of the failed responses that a repair rewrites."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from django.db.models import F

from annotation.models import Label
from apter.training.repair import FailedResponse
from judging.models import EffectiveVerdict
from judging.selectors.scores import get_scored_responses
from judging.selectors.verdicts import IS_FAILURE
from training.models import FailedRollout, Run, SftSample, Step
from training.models.repairs import ITEM_VERDICTS_ADAPTER
from training.selectors.runs import get_valid_rubric_ids


class RepairCandidate(NamedTuple):
    sample: SftSample
    """Unsaved, and without its rewritten text."""
    failure: FailedResponse


def select_repair_candidates(step: Step, criterion: str) -> Iterator[RepairCandidate]:
    """Yield the failures of `criterion` to rewrite after `step`, up to the run's `repair_samples`.

    Up to half are failures that reviewers confirmed, and the rest are the latest failed rollouts. A response that the
    run has rewritten before is skipped, so a restarted job continues where it stopped.
    """
    run = step.run
    existing_samples = SftSample.objects.filter(step__run=run, criterion=criterion)
    rewritten_keys = set(existing_samples.values_list("rubric", "original_text"))
    remaining_count = run.config.repair_samples - existing_samples.filter(step=step).count()

    rollout_samples = _get_failed_rollout_samples(run, criterion)
    new_confirmed_samples = (
        sample for sample in _iter_confirmed_samples(run, criterion) if _get_sample_key(sample) not in rewritten_keys
    )
    confirmed_samples = islice(new_confirmed_samples, (remaining_count + 1) // 2)

    samples_by_key: dict[tuple[int, str | None], SftSample] = {}
    for sample in [*confirmed_samples, *rollout_samples]:
        key = _get_sample_key(sample)
        if key not in rewritten_keys:
            samples_by_key.setdefault(key, sample)

    for sample in list(samples_by_key.values())[:remaining_count]:
        sample.step = step
        sample.criterion = criterion
        yield RepairCandidate(sample, _build_failed_response(sample))


def _get_sample_key(sample: SftSample) -> tuple[int, str | None]:
    return sample.rubric_id, sample.original_text


def _build_failed_response(sample: SftSample) -> FailedResponse:
    query = sample.rubric.query
    return FailedResponse(
        prompt=query.prompt,
        reference=query.reference,
        items=[item.to_case_item() for item in sample.rubric.items.all()],
        criterion=sample.criterion,
        response=sample.original_text or "",
        verdicts=ITEM_VERDICTS_ADAPTER.validate_python(sample.original_verdicts),
    )


def _get_failed_rollout_samples(run: Run, criterion: str) -> list[SftSample]:
    """Return unsaved samples for the rollouts that failed `criterion`: each query's latest first, then the rest."""
    rollouts = FailedRollout.objects.filter(step__run=run, criterion=criterion, rubric__in=get_valid_rubric_ids(run))
    latest_by_rubric_id: dict[int, SftSample] = {}
    older_samples = []
    for rollout in rollouts.order_by("-id").select_related("rubric__query"):
        sample = SftSample(rubric=rollout.rubric, original_text=rollout.text, original_verdicts=rollout.verdicts)
        if rollout.rubric_id in latest_by_rubric_id:
            older_samples.append(sample)
        else:
            latest_by_rubric_id[rollout.rubric_id] = sample
    return [*latest_by_rubric_id.values(), *older_samples]


def _iter_confirmed_samples(run: Run, criterion: str) -> Iterator[SftSample]:
    """Yield an unsaved sample for each reviewed response that fails `criterion` on one of the run's rubrics.

    The response may come from any model. The sample has its effective verdicts, with the reviewers' reasons.
    """
    verdicts = EffectiveVerdict.objects.filter(
        item_version__items__rubric__in=get_valid_rubric_ids(run),
        item_version__items__criterion=criterion,
        disputed=False,
    ).annotate(
        met=F("reviewer_verdict"),
        weight=F("item_version__items__weight"),
        rubric_id=F("item_version__items__rubric"),
    )
    for verdict in verdicts.filter(IS_FAILURE).select_related("response__query").order_by("-id"):
        [scored_response] = get_scored_responses([verdict.response], [verdict.rubric_id])
        if scored_response.score is None:
            continue
        labels = Label.objects.filter(response=verdict.response, met=verdict.reviewer_verdict).exclude(reason="")
        reasons_by_item_version = dict(labels.values_list("item_version", "reason"))
        original_verdicts = [
            {"met": result.met, "reason": reasons_by_item_version.get(result.item.item_version_id, "")}
            for result in scored_response.item_results
        ]
        yield SftSample(
            rubric_id=verdict.rubric_id,
            original_text=verdict.response.text,
            original_verdicts=original_verdicts,
            is_confirmed=True,
        )
