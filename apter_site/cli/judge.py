"""`apter judge`: adds a model's verdicts to a case file, with no database."""

from argparse import Namespace
from collections.abc import Iterator

from apter.backends.usage import UsageTracker
from apter.cases import ANY_ERROR_ITEM, MAX_NAME_LENGTH, Case
from apter.errors import InvalidInputError
from apter.judge import BaseJudge, Cascade, Judge, Panel
from apter.judge.files import judge_cases
from apter.taxonomy import Classifier, Taxonomy, read_taxonomy
from apter.taxonomy.files import classify_cases, mark_answers
from apter_site.cli.case_files import load_cases, update_and_write_cases
from apter_site.cli.model_options import connect_model, open_verdict_cache, parse_model_argument, track_usage
from apter_site.cli.output import exit_if_incomplete


def run_judge(options: Namespace) -> None:
    cases = load_cases(options.file)
    taxonomy = _load_taxonomy(options)
    response_count = sum(len(case.responses) for case in cases if taxonomy or case.rubric)
    if not response_count:
        requirement = "a response" if taxonomy else "both a rubric and a response"
        raise InvalidInputError(f"No case in the file has {requirement}.")

    model_arguments = [options.model, *options.panel]
    if options.stronger:
        model_arguments.append(options.stronger)
    model_names = [parse_model_argument(argument, "").name[-MAX_NAME_LENGTH:] for argument in model_arguments]
    judge_name = (options.name or _build_judge_name(options, model_names))[-MAX_NAME_LENGTH:]
    member_names = model_names if len(model_names) > 1 else []
    if len({judge_name, *member_names}) <= len(member_names):
        raise InvalidInputError(f"The judge {judge_name} and each of its members need names of their own.")

    if taxonomy:
        mark_answers(cases)
    resume_hint = "Run it again to continue: the cache has these."
    if options.no_cache:
        resume_hint = "Another run starts from the beginning."
    with track_usage() as usage_tracker:
        judge = _build_judge(options, model_arguments, usage_tracker)
        if taxonomy:
            updates = classify_cases(cases, Classifier(judge, taxonomy, options.every_mode), judge_name)
        else:
            updates = judge_cases(cases, judge, judge_name, member_names)
        update_and_write_cases(
            options, cases, updates, total_count=response_count, unit="responses", resume_hint=resume_hint
        )
    exit_if_incomplete("unscored", _iter_unscored_reasons(cases, judge_name, is_taxonomy=taxonomy is not None))


def _load_taxonomy(options: Namespace) -> Taxonomy | None:
    if not options.taxonomy:
        return None
    if options.output and options.output.resolve() == options.taxonomy.resolve():
        raise InvalidInputError(f"The output would overwrite the taxonomy {options.taxonomy}. Choose another name.")
    with options.taxonomy.open("rb") as file:
        return read_taxonomy(file)


def _build_judge_name(options: Namespace, model_names: list[str]) -> str:
    separator = " then " if options.stronger else " + "
    suffix = " with the taxonomy" if options.taxonomy else ""
    return separator.join(model_names) + suffix


def _build_judge(options: Namespace, model_arguments: list[str], usage_tracker: UsageTracker) -> BaseJudge:
    """Build a single judge, a panel or a cascade. `--mode` does not apply to a cascade's stronger model."""
    cache = open_verdict_cache(options)
    first_model, *other_models = (connect_model(options, usage_tracker, argument) for argument in model_arguments)
    first_judge = Judge(first_model, options.mode, cache)
    if options.stronger:
        if first_judge.mode != "fast":
            raise InvalidInputError(
                "A cascade's first judge needs the fast mode's probabilities, "
                f"but {options.model} is in {first_judge.mode} mode."
            )
        return Cascade(first_judge, Judge(other_models[0], None, cache), options.confidence)
    if other_models:
        return Panel([first_judge, *(Judge(model, options.mode, cache) for model in other_models)])
    return first_judge


def _iter_unscored_reasons(cases: list[Case], judge_name: str, is_taxonomy: bool) -> Iterator[str]:
    """Yield the reason of each unscored verdict of `judge_name`. For a taxonomy, only the overall verdict counts."""
    for case in cases:
        for response in case.responses:
            for verdict in response.verdicts:
                is_counted = not is_taxonomy or verdict.item == ANY_ERROR_ITEM.id
                if verdict.judge == judge_name and verdict.met is None and is_counted:
                    yield verdict.reason
