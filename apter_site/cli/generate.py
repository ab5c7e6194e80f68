"""`apter generate`: adds rubrics to a case file, with no database."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from apter.backends.base import Model
from apter.backends.usage import UsageTracker
from apter.cases import Case
from apter.errors import InvalidInputError
from apter.frameworks.criterion import Criterion
from apter.frameworks.reading import load_framework
from apter.generation.estimate import StageUsage, estimate_generation
from apter.generation.files import FileStageCache, generate_cases
from apter.generation.pipeline import GenerationResult
from apter.generation.recipe import Recipe
from apter.generation.stages import ROLES, Role
from apter.rubric_checks import check_rubric
from apter.text import format_count
from apter_site.cli.case_files import load_cases, update_and_write_cases
from apter_site.cli.model_options import connect_model, track_usage
from apter_site.cli.output import exit_if_incomplete, print_status


def run_generate(options: Namespace) -> None:
    cases = load_cases(options.file)
    framework = load_framework(options.framework, print_status) if options.framework else []
    recipe = Recipe(method=options.baseline or "framework", analysts=options.analysts, refine=not options.no_refiner)
    other_paths = {path.resolve() for path in (options.file, options.output) if path}
    if options.stages and options.stages.resolve() in other_paths:
        raise InvalidInputError(f"--stages needs a file of its own, but {options.stages} is the input or the output.")
    prompt_paths = _parse_role_values(options.prompt)
    instructions = {role: Path(path).read_text("utf-8-sig", "replace") for role, path in prompt_paths.items()}
    pending_cases = [case for case in cases if not case.rubric][: options.limit]

    estimate = _format_estimate(pending_cases, framework, recipe, instructions)
    if options.estimate:
        print(estimate)
        return
    print_status(estimate)

    stage_cache = FileStageCache(options.stages) if options.stages else None
    results: list[GenerationResult] = []

    def generate_rubrics(models: dict[Role, Model]) -> Iterator[None]:
        for case, result in generate_cases(pending_cases, framework, models, recipe, stage_cache, instructions):
            warnings = [result.problem] if result.problem else check_rubric(result.items)
            for warning in warnings:
                print_status(f"Query {case.id}: {warning}")
            results.append(result)
            yield None

    with track_usage() as usage_tracker:
        models = {} if recipe.method == "generic" else _connect_role_models(options, usage_tracker)
        update_and_write_cases(
            options,
            cases,
            generate_rubrics(models),
            total_count=len(pending_cases),
            unit="queries",
            resume_hint="Run the command on its output to continue.",
        )
    _print_refiner_summary(results)
    exit_if_incomplete("with no rubric", (result.problem for result in results if result.problem))


def _format_estimate(
    cases: list[Case], framework: list[Criterion], recipe: Recipe, instructions: dict[str, str]
) -> str:
    character_count = sum(len(message.content) for case in cases for message in case.prompt)
    usage_by_stage = estimate_generation(len(cases), character_count, framework, recipe, instructions)
    total = sum(usage_by_stage.values(), StageUsage())
    return (
        f"{format_count(len(cases), 'query')} to generate for: about {format_count(total.calls, 'call')}, "
        f"{total.prompt_tokens:,} input tokens and {total.reply_tokens:,} output tokens."
    )


def _print_refiner_summary(results: list[GenerationResult]) -> None:
    refined_results = [result for result in results if result.unrefined_items]
    if not refined_results:
        return
    unchanged_count = sum(result.unrefined_items == result.items for result in refined_results)
    mean_size_before = mean(len(result.unrefined_items or []) for result in refined_results)
    mean_size_after = mean(len(result.items) for result in refined_results)
    print_status(
        f"The refiner left {unchanged_count:,} of {len(refined_results):,} unchanged. "
        f"Items: {mean_size_before:.2f} before, {mean_size_after:.2f} after."
    )


def _connect_role_models(options: Namespace, usage_tracker: UsageTracker) -> dict[Role, Model]:
    if not options.model:
        raise InvalidInputError("Name a model with --model.")
    overrides = _parse_role_values(options.role_model)
    return {role: connect_model(options, usage_tracker, overrides.get(role, options.model)) for role in ROLES}


def _parse_role_values(arguments: list[str]) -> dict[str, str]:
    """Parse `ROLE=VALUE` arguments into a value for each role."""
    values_by_role: dict[str, str] = {}
    for argument in arguments:
        role, _, value = argument.partition("=")
        if role not in ROLES or not value:
            raise InvalidInputError(f"{argument} is not ROLE=VALUE, where the role is one of {', '.join(ROLES)}.")
        values_by_role[role] = value
    return values_by_role
