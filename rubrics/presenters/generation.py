"""Describes the setup and the outcome of a generation."""

from apter.generation.recipe import Recipe
from apter.stats.intervals import Rate, compute_rate
from apter.text import format_count
from rubrics.actions.generation_runner import GenerationSummary
from rubrics.models import Generation
from rubrics.selectors.generation import RefinerStatistics


def describe_setup(generation: Generation) -> str:
    """List the method, the refiner setting and the custom prompt versions of `generation`."""
    config = Recipe(**generation.config)
    if config.method == "free":
        phrases = ["Without the framework"]
    elif config.method == "generic":
        phrases = ["One generic rubric for all"]
    else:
        release_number = generation.release.number if generation.release else ""
        phrases = [f"From release {release_number}"]
    if generation.kind == Generation.Kind.WRITE and not config.refine:
        phrases.append("with no refiner")
    for instruction in generation.instructions.all():
        phrases.append(f"{instruction.role} prompt {instruction.number}")
    return ", ".join(phrases)


def format_generation_summary(summary: GenerationSummary) -> str:
    sentences = [f"Generated {format_count(summary.stored_count, 'rubric')}."]
    if summary.unmatched_count:
        sentences.append(f"No criterion fits {format_count(summary.unmatched_count, 'query')}.")
    if summary.failed_count:
        sentences.append(f"{format_count(summary.failed_count, 'query')} failed.")
        sentences.append(f"The first error: {summary.first_error_message}")
    return " ".join(sentences)


def compute_unchanged_rate(statistics: RefinerStatistics) -> Rate:
    """Return the fraction of rubrics that the refiner left unchanged, with its confidence interval."""
    changed_count = statistics.rubric_count - statistics.unchanged_count
    outcomes = [True] * statistics.unchanged_count + [False] * changed_count
    return compute_rate((is_unchanged, 1) for is_unchanged in outcomes)
