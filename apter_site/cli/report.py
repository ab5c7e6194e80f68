"""`apter report`: prints the scores and each judge's agreement in a case file."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from apter.casefile import read_cases
from apter.report import report
from apter.scoring import compute_mean_score
from apter.text import format_count
from apter_site.cli.output import open_text_output

TRUST_LABELS = {True: "trusted", False: "not trusted", None: "not enough reviews"}


def run_report(options: Namespace) -> None:
    with options.file.open("rb") as file:
        metrics = report(read_cases(file))
    with open_text_output(options.output, options.file) as output:
        if options.json:
            print(json.dumps(metrics), file=output)
            return
        for judge_name, judge_metrics in metrics["judges"].items():
            scores = [row["score"] for row in metrics["scores"] if row["judge"] == judge_name]
            print(*_format_judge_lines(judge_name, judge_metrics, scores), sep="\n", file=output)
        if not metrics["judges"]:
            print("The file has no judge's verdicts.", file=output)


def _format_judge_lines(judge_name: str, metrics: dict[str, Any], scores: list[float | None]) -> Iterator[str]:
    """Yield a judge's mean score, its agreement with the labels and, for a taxonomy, its accuracy on traces."""
    scored_responses = format_count(sum(score is not None for score in scores), "scored response")
    mean_score = _format_metric(compute_mean_score(scores))
    yield f"{judge_name}: mean score {mean_score} over {scored_responses} of {len(scores):,}"

    if metrics["n"]:
        agreement = ", ".join(f"{name} {_format_metric(metrics[name])}" for name in ("agreement", "kappa", "macro_f1"))
        yield f"  {format_count(metrics['n'], 'label')}: {agreement}; {TRUST_LABELS[metrics['trusted']]}"

    trace_metrics = metrics.get("traces")
    if trace_metrics:
        intervals = ", ".join(
            f"{name.replace('_', ' ')} {interval['value']:.2f} ({interval['low']:.2f} to {interval['high']:.2f})"
            for name, interval in trace_metrics.items()
            if isinstance(interval, dict)
        )
        yield f"  {format_count(trace_metrics['n'], 'labelled trace')}: {intervals}"


def _format_metric(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"
