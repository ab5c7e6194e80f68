"""The messages that finished taxonomy jobs show."""

from apter.text import format_count
from judging.presenters.jobs import append_unscored_summary
from judging.taxonomy.actions.classification import ClassificationResult
from judging.taxonomy.actions.mining import MiningResult


def format_classification_result(result: ClassificationResult) -> str:
    summary = f"Found an error in {result.wrong_count:,} of {format_count(result.response_count, 'new response')}."
    return append_unscored_summary(summary, result.unscored_reasons)


def format_mining_result(result: MiningResult) -> str:
    errors = format_count(result.error_count, "error")
    modes = format_count(len(result.taxonomy.modes), "mode")
    keywords = format_count(len(result.taxonomy.group_by_keyword()), "keyword")
    summary = f"{result.note}: {errors}, merged into {modes} under {keywords}."
    if not result.failure_reasons:
        return summary
    [(most_common_reason, _count)] = result.failure_reasons.most_common(1)
    return f"{summary} It failed on {result.failure_reasons.total():,}: {most_common_reason}"
