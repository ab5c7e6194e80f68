"""`apter mine`: writes an error taxonomy of a case file's wrong traces, with no database."""

import random
from argparse import Namespace

from apter.backends.base import Model
from apter.backends.scheduler import run_tasks
from apter.backends.usage import UsageTracker
from apter.casefile import serialize_case
from apter.cases import Case
from apter.errors import InvalidInputError
from apter.judge import Judge
from apter.taxonomy import Classifier, Taxonomy
from apter.taxonomy.files import classify_cases, diagnose_traces, iter_wrong_traces, mark_answers, sample_cases
from apter.taxonomy.metrics import iter_classified_traces, select_modes_greedily
from apter.taxonomy.mining import MAX_TRACES, Diagnosis, WrongTrace, build_taxonomy, is_held_out
from apter.taxonomy.modes import Source
from apter.taxonomy.sampling import select_checkable_queries
from apter.text import format_count
from apter_site.cli.case_files import load_cases
from apter_site.cli.model_options import connect_model, open_verdict_cache, track_usage
from apter_site.cli.output import exit_if_incomplete, open_text_output, print_progress, print_status
from apter_site.data_directory import get_data_directory

PRUNING_JUDGE_NAME = "pruner"


def run_mine(options: Namespace) -> None:
    if options.limit > MAX_TRACES:
        raise InvalidInputError(f"--limit is {options.limit:,}, but at most {MAX_TRACES:,} traces are mined at once.")
    cases = load_cases(options.file)
    with track_usage() as usage_tracker, open_text_output(options.output, options.file) as output:
        if options.sample:
            _sample_answers(cases, options, usage_tracker)
        mark_answers(cases)
        if options.traces:
            _write_traces(cases, options)

        pruning_cases = {case.id: case for case in cases if options.prune and _is_pruning_case(case)}
        traces = _sample_wrong_traces([case for case in cases if case.id not in pruning_cases], options.limit)
        model = connect_model(options, usage_tracker, options.model)
        diagnoses = _diagnose_with_progress(traces, model, use_cache=not options.no_cache)
        error_messages = [diagnosis.error_message for diagnosis in diagnoses.values() if diagnosis.error_message]

        sources = sorted(diagnoses, key=lambda source: (source.query, source.response))
        unmerged_modes = [mode for source in sources for mode in diagnoses[source].build_modes(source)]
        if not unmerged_modes:
            raise InvalidInputError(f"The model named no error. {error_messages[0]}")
        mined_query_ids = [source.query for source in diagnoses]
        [taxonomy] = run_tasks([build_taxonomy(model, unmerged_modes, mined_query_ids)], [model])
        print_status(
            f"Merged {format_count(len(unmerged_modes), 'error')} into {format_count(len(taxonomy.modes), 'mode')}."
        )
        if options.prune:
            taxonomy = _prune_taxonomy(taxonomy, list(pruning_cases.values()), model, options)
        output.write(taxonomy.to_json())
    exit_if_incomplete("not mined", error_messages)


def _is_pruning_case(case: Case) -> bool:
    return case.split == "validation" or (case.split == "train" and is_held_out(case.id))


def _sample_answers(cases: list[Case], options: Namespace, usage_tracker: UsageTracker) -> None:
    """Add answers by the `--sample` model to the cases, outside the test split, whose reference can be checked."""
    eligible_cases = select_checkable_queries(cases, options.limit)
    model = connect_model(options, usage_tracker, options.sample)
    error_messages = []
    for error_message in sample_cases(eligible_cases, model, options.samples, options.max_tokens):
        error_messages.append(error_message)
        print_progress(len(error_messages), len(eligible_cases) * options.samples, "samples")
    if error_messages and all(error_messages):
        raise InvalidInputError(f"No answer was sampled. {error_messages[0]}")


def _write_traces(cases: list[Case], options: Namespace) -> None:
    if options.output and options.traces.resolve() == options.output.resolve():
        raise InvalidInputError(f"--traces needs a file of its own, but {options.traces} is the output.")
    with open_text_output(options.traces, options.file) as output:
        output.writelines(map(serialize_case, cases))


def _sample_wrong_traces(cases: list[Case], max_traces: int) -> list[tuple[Source, WrongTrace]]:
    """Return a seeded sample of the wrong traces in `cases`, of which there must be at least one."""
    traces = list(iter_wrong_traces(cases))
    if not traces:
        raise InvalidInputError(
            "The train split has no wrong trace to mine. One needs a reference or a solution, and either "
            '"correct": false or a wrong final answer; or else a failure that a reviewer has confirmed.'
        )
    return random.Random(0).sample(traces, min(max_traces, len(traces)))


def _diagnose_with_progress(
    traces: list[tuple[Source, WrongTrace]], model: Model, use_cache: bool
) -> dict[Source, Diagnosis]:
    cache_directory = get_data_directory() / "diagnoses" if use_cache else None
    diagnoses = {}
    for source, diagnosis in diagnose_traces(traces, model, cache_directory):
        diagnoses[source] = diagnosis
        print_progress(len(diagnoses), len(traces), "traces")
    return diagnoses


def _prune_taxonomy(taxonomy: Taxonomy, held_out_cases: list[Case], model: Model, options: Namespace) -> Taxonomy:
    """Disable the modes that do not help to classify the labelled responses of `held_out_cases`.

    If they are too few, return `taxonomy` unchanged, since its mining has been paid for.
    """
    labelled_cases = []
    for case in held_out_cases:
        labelled_responses = [response for response in case.responses if response.correct is not None]
        labelled_cases.append(case.model_copy(update={"responses": labelled_responses}))
    trace_count = sum(len(case.responses) for case in labelled_cases)
    classifier = Classifier(Judge(model, cache=open_verdict_cache(options)), taxonomy)
    for completed_count, _ in enumerate(classify_cases(labelled_cases, classifier, PRUNING_JUDGE_NAME), start=1):
        print_progress(completed_count, trace_count, "held-out traces")

    classified_traces = list(iter_classified_traces(labelled_cases, PRUNING_JUDGE_NAME))
    try:
        selected_mode_ids = select_modes_greedily([mode.id for mode in taxonomy.modes], classified_traces)
    except InvalidInputError as error:
        print_status(f"Not pruned. {error}")
        return taxonomy
    print_status(f"Pruned to {format_count(len(selected_mode_ids), 'mode')}. The others are disabled.")
    return taxonomy.prune_modes(selected_mode_ids, [case.id for case in labelled_cases if case.responses])
