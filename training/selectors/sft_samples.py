"""The SFT samples that a trainer trains on."""

from django.db.models import QuerySet

from apter.errors import InvalidInputError
from apter.prompts import render_prompt
from apter.training import protocol
from rubrics.selectors.items import get_items_by_rubric
from training.models import Repair, Run, SftSample, Step
from training.selectors.runs import get_valid_rubric_ids


def get_accepted_samples(run: Run) -> QuerySet[SftSample]:
    """Return the run's SFT samples that passed their check and whose rubric is still valid."""
    return SftSample.objects.filter(step__run=run, rejection_reason="", rubric__in=get_valid_rubric_ids(run))


def get_sft_samples(step: Step) -> protocol.SftSamples:
    """Return the samples to train on after `step`: its repair's, or under rubric SFT all accepted samples.

    The result has no samples while the repair job is running, and has an error if that job has stopped.
    """
    run = step.run
    if run.config.method == "sft":
        return _to_protocol_samples(run, get_accepted_samples(run))
    repair = Repair.objects.filter(step=step).select_related("job").first()
    if not repair:
        raise InvalidInputError(f"Step {step.number} has no repair.")
    if repair.sft_sample_ids is not None:
        return _to_protocol_samples(run, SftSample.objects.filter(id__in=repair.sft_sample_ids))
    if repair.job and repair.job.is_stopped:
        return protocol.SftSamples(error=repair.job.message or "The repair job was stopped.")
    return protocol.SftSamples()


def _to_protocol_samples(run: Run, samples: QuerySet[SftSample]) -> protocol.SftSamples:
    """Convert `samples` without duplicates. With `rubric_in_thought`, prefix each text with its rubric."""
    rows = samples.order_by("id").values_list("rubric", "rubric__query__key", "text")
    unique_rows = list(dict.fromkeys(rows))
    if not run.config.rubric_in_thought:
        return protocol.SftSamples(
            samples=[protocol.SftSample(query=query_key, text=text) for _, query_key, text in unique_rows]
        )
    items_by_rubric = get_items_by_rubric(rubric_id for rubric_id, _, _ in unique_rows)
    protocol_samples = []
    for rubric_id, query_key, text in unique_rows:
        items = [item.to_case_item() for item in items_by_rubric[rubric_id]]
        text_with_rubric = render_prompt("rubric_thought", items=items, response=text)
        protocol_samples.append(protocol.SftSample(query=query_key, text=text_with_rubric))
    return protocol.SftSamples(samples=protocol_samples)
