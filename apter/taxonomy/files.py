"""Sampling, mining and classifying the traces of a case file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from apter.answers import get_answer_kind
from apter.backends.base import Model
from apter.backends.scheduler import Task, run_tasks, with_key
from apter.cases import MAX_NAME_LENGTH, Case, Response
from apter.judge.files import build_case_verdict
from apter.taxonomy.classifier import Classifier
from apter.taxonomy.mining import (
    Diagnosis,
    WrongTrace,
    build_gold_solution,
    build_wrong_trace,
    diagnose_trace,
    format_failure_note,
)
from apter.taxonomy.modes import Source
from apter.taxonomy.sampling import mark_answer, sample_answer


def sample_cases(cases: Iterable[Case], model: Model, samples_per_query: int, max_tokens: int) -> Iterator[str]:
    """Append answers from `model` to the responses of the `cases` whose reference a rule can check.

    Yield each call's error as the call finishes, or "" if it succeeded. Duplicate answers are dropped.
    """
    checkable_cases = (case for case in cases if get_answer_kind(case.reference))
    tasks = (
        with_key(case, sample_answer(model, case.messages, max_tokens))
        for case in checkable_cases
        for _ in range(samples_per_query)
    )
    model_name = model.spec.model[-MAX_NAME_LENGTH:]
    for case, answer in run_tasks(tasks, [model]):
        new_response = Response(model=model_name, text=answer.text, cut_off=answer.is_truncated)
        is_duplicate = any(response.id == new_response.id for response in case.responses)
        if not answer.error and not is_duplicate:
            case.responses.append(new_response)
        yield answer.error


def mark_answers(cases: Iterable[Case]) -> None:
    """Set `correct` from the final answer, on each response in `cases` that does not have it."""
    for case in cases:
        for response in case.responses:
            if response.correct is None:
                response.correct = mark_answer(response.text, case.reference, is_truncated=response.cut_off)


def iter_wrong_traces(cases: Iterable[Case]) -> Iterator[tuple[Source, WrongTrace]]:
    """Yield the train-split responses in `cases` that are incorrect or have a failure confirmed by a reviewer."""
    for case in cases:
        if case.split != "train":
            continue
        gold_solution = build_gold_solution(case.reference, case.model_extra or {})
        for response in case.responses:
            failure_notes = _get_failure_notes(case, response)
            if not failure_notes and response.correct is not False:
                continue
            trace = build_wrong_trace(case.messages, response.text, gold_solution, failure_notes)
            if trace:
                yield Source(query=case.id, response=response.id), trace


def diagnose_traces(
    traces: Iterable[tuple[Source, WrongTrace]], model: Model, cache_directory: Path | None = None
) -> Iterator[tuple[Source, Diagnosis]]:
    """Diagnose `traces` with `model`, and yield each result as it finishes.

    Successful diagnoses are cached in `cache_directory`, if it is given, so that a rerun makes no calls for them.
    """
    tasks = (with_key(source, _diagnose_with_cache(model, trace, cache_directory)) for source, trace in traces)
    for source, diagnosis in run_tasks(tasks, [model]):
        yield source.model_copy(update={"compressed": diagnosis.compressed}), diagnosis


def classify_cases(cases: Sequence[Case], classifier: Classifier, judge_name: str) -> Iterator[Case]:
    """Classify each response in `cases`, and yield its case as it finishes.

    The checked modes are added to the case. Their verdicts replace the earlier verdicts of `judge_name` on any mode.
    """
    tasks = (
        with_key((case, response), classifier.classify_trace(case.messages, response.text))
        for case in cases
        for response in case.responses
    )
    for (case, response), classification in run_tasks(tasks, classifier.models):
        checked_items = [item for item, _ in classification.verdicts]
        mode_items_by_id = {item.id: item for item in case.modes + checked_items}
        case.modes = list(mode_items_by_id.values())
        other_verdicts = [
            verdict
            for verdict in response.verdicts
            if verdict.judge != judge_name or verdict.item not in mode_items_by_id
        ]
        new_verdicts = [build_case_verdict(item.id, judge_name, verdict) for item, verdict in classification.verdicts]
        response.verdicts = other_verdicts + new_verdicts
        yield case


def _get_failure_notes(case: Case, response: Response) -> list[str]:
    """Return the distinct notes on the failures that reviewers confirmed in `response`."""
    items_by_id = {item.id: item for item in case.rubric + case.modes}
    notes = []
    for verdict in response.verdicts:
        if verdict.reviewer and verdict.defect == "answer":
            item = items_by_id[verdict.item]
            notes.append(format_failure_note(item.text, item.weight, verdict.reason))
    return list(dict.fromkeys(notes))


def _diagnose_with_cache(model: Model, trace: WrongTrace, cache_directory: Path | None) -> Task[Diagnosis]:
    if cache_directory is None:
        return (yield from diagnose_trace(model, trace))
    cache_path = cache_directory / f"{trace.compute_cache_key(model)}.json"
    with suppress(FileNotFoundError, ValueError):
        return Diagnosis.model_validate_json(cache_path.read_bytes())
    diagnosis = yield from diagnose_trace(model, trace)
    if diagnosis.error:
        cache_directory.mkdir(parents=True, exist_ok=True)
        cache_path.write_text(diagnosis.model_dump_json(), encoding="utf-8")
    return diagnosis
