"""`apter replay`: runs the review queue on a labelled case file."""

import json
from argparse import Namespace
from dataclasses import asdict

from apter.casefile import read_cases
from apter.review.replay import QueueReplay, ReplayEntry, ReplayResult
from apter.text import format_count
from apter_site.cli.output import open_text_output


def run_replay(options: Namespace) -> None:
    with options.file.open("rb") as file:
        replay = QueueReplay(read_cases(file), options.judge)
    result = replay.run(options.budget, options.seed)
    report = {"reviewed": [entry.key for entry in result.reviewed_entries], "estimate": asdict(result.estimate)}
    with open_text_output(options.output, options.file) as output:
        print(json.dumps(report) if options.json else _format_summary(result, replay.entries), file=output)


def _format_summary(result: ReplayResult, all_entries: list[ReplayEntry]) -> str:
    error_count = sum(entry.is_error for entry in all_entries)
    detected_count = sum(entry.is_error for entry in result.reviewed_entries)
    reviewed_count = len(result.reviewed_entries)
    expected_random_count = error_count * reviewed_count / len(all_entries)
    estimate = result.estimate
    return (
        f"Reviewed {reviewed_count:,} of {format_count(len(all_entries), 'verdict')}, "
        f"{result.audited_count:,} of them blind.\n"
        f"Found {detected_count:,} of the judge's {format_count(error_count, 'error')}. "
        f"Random review would find about {expected_random_count:,.0f}.\n"
        f"Share of items met: {estimate.value:.0%} (95% interval: {estimate.low:.0%} to {estimate.high:.0%})."
    )
