"""The fraction of the K-QA physicians' must-have statements that generated rubrics cover."""

import random
from argparse import Namespace
from collections.abc import Iterator
from statistics import fmean

from apter import presets
from apter.backends import open_model
from apter.backends.base import ModelSpec
from apter.backends.scheduler import gather, run_tasks
from apter.cases import Case, Item
from apter.frameworks.reading import load_framework
from apter.generation.files import FileStageCache, generate_cases
from apter.generation.pipeline import GenerationResult
from apter.generation.recipe import Recipe
from apter.judge import Judge
from apter.stats.intervals import compute_rate
from benchmarks import kqa
from benchmarks.case_files import write_case_file
from benchmarks.result import Result

# A recipe with no refiner reuses the cached stages of the one before it, so the two differ only by the refiner.
RECIPES = {
    "framework, refiner": Recipe(),
    "framework, no refiner": Recipe(refine=False),
    "no framework, refiner": Recipe(method="free"),
    "no framework, no refiner": Recipe(method="free", refine=False),
    "generic rubric": Recipe(method="generic"),
}


def measure_coverage(options: Namespace) -> Iterator[Result]:
    """Generate rubrics for `options.queries` seeded questions with each recipe, and judge their coverage."""
    if not options.data:
        return
    questions = [case for case in kqa.load_questions(options.data) if kqa.get_must_have_statements(case)]
    subset = random.Random(0).sample(questions, options.queries)
    writer = open_model(ModelSpec(options.model, options.base_url))
    stage_cache = FileStageCache(options.work / "stages.jsonl")
    framework = load_framework("medicine")
    for recipe_index, (recipe_name, recipe) in enumerate(RECIPES.items()):
        cases = [case.model_copy(deep=True) for case in subset]
        generations = [generation for _, generation in generate_cases(cases, framework, writer, recipe, stage_cache)]
        write_case_file(options.work / f"rubrics-{recipe_index}.jsonl", cases)
        rubrics = [case.rubric for case in cases]
        yield _judge_coverage(recipe_name, cases, rubrics)
        yield from _summarize_generations(recipe_name, generations)
        if recipe_index == 0:
            rotated_rubrics = rubrics[1:] + rubrics[:1]
            yield _judge_coverage("control, another query's rubric", cases, rotated_rubrics)


def _summarize_generations(recipe_name: str, generations: list[GenerationResult]) -> Iterator[Result]:
    item_counts = [len(generation.items) for generation in generations]
    yield Result(f"{recipe_name}: queries with a rubric", sum(1 for count in item_counts if count))
    yield Result(f"{recipe_name}: items per rubric", fmean(item_counts))
    refined = [generation for generation in generations if generation.unrefined_items]
    if refined:
        unchanged = [generation for generation in refined if generation.items == generation.unrefined_items]
        yield Result(f"{recipe_name}: fraction unchanged by the refiner", len(unchanged) / len(refined))


def _judge_coverage(name: str, cases: list[Case], rubrics: list[list[Item]]) -> Result:
    """Judge each case's must-have statements, with its rubric's positive items as the response.

    An empty rubric covers nothing, whatever the judge says.
    """
    judge = Judge(open_model(ModelSpec(presets.PROSE_JUDGE)))
    tasks = []
    for case, rubric in zip(cases, rubrics, strict=True):
        rubric_text = " ".join(item.text for item in rubric if item.weight > 0)
        statements = [Item(text=statement) for statement in kqa.get_must_have_statements(case)]
        tasks.append(judge.judge_response(case.messages, rubric_text, statements))
    [verdicts_by_case] = run_tasks([gather(tasks)], judge.models)

    counts_by_case = []
    for verdicts, rubric in zip(verdicts_by_case, rubrics, strict=True):
        covered_count = sum(1 for verdict in verdicts if verdict.met) if rubric else 0
        counts_by_case.append((covered_count, len(verdicts)))
    rate = compute_rate(counts_by_case)
    return Result(f"{name}: coverage, {rate.hits} of {rate.total} ({rate.low:.2f} to {rate.high:.2f})", rate.value)
