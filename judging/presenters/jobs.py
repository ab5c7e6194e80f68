"""The messages that finished judging jobs show."""

from collections import Counter

from apter.text import format_count
from judging.actions.judging import JudgingResult


def format_judging_result(result: JudgingResult) -> str:
    summary = f"Stored {format_count(result.verdict_count, 'new verdict')}."
    return append_unscored_summary(summary, result.unscored_reasons)


def format_adoption_result(result: JudgingResult | None) -> str:
    """Format the result of `adopt_judge`, which is None for a judge that cannot run."""
    if result is None:
        return "Its verdicts count now. It has no model here, so it cannot judge anything new."
    return f"Its verdicts count now. {format_judging_result(result)}"


def append_unscored_summary(summary: str, unscored_reasons: Counter[str]) -> str:
    """Append to `summary` the total of `unscored_reasons` and the most common one, if there are any."""
    if not unscored_reasons:
        return summary
    [(most_common_reason, _count)] = unscored_reasons.most_common(1)
    return f"{summary} Unscored: {unscored_reasons.total():,}. The most common cause: {most_common_reason}"
