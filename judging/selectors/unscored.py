"""Counts of unscored verdicts by judge and reason."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q

from judging.models import EffectiveVerdict, Judge, Verdict
from judging.selectors.verdicts import get_unscored_verdicts
from workspace.models import Project

MAX_REASON_COUNT = 4
REASON_PREFIX_LENGTH = 28


@dataclass(frozen=True)
class UnscoredSummary:
    """One judge's unscored verdicts. `reason_counts` has the most common reasons, each with its verdict count."""

    judge: Judge
    verdict_count: int
    reason_counts: list[tuple[str, int]]


def summarize_unscored_verdicts(project: Project) -> list[UnscoredSummary]:
    """Summarize, by judge, the unscored verdicts that leave a response without a score or are the active judge's.

    Reasons that start alike, ignoring numbers, are counted together under the first of them.
    """
    if not Verdict.objects.filter(judge__project=project, met=None).exists():
        return []
    is_effective = Exists(EffectiveVerdict.objects.filter(verdict=OuterRef("id"), reviewer_verdict=None))
    verdicts = get_unscored_verdicts(project).filter(Q(is_effective) | Q(judge__is_active=True))
    rows = verdicts.values_list("judge", "reason").annotate(Count("id")).order_by("reason")

    counts_by_judge = defaultdict[int, Counter[str]](Counter)
    first_reason_by_prefix: dict[str, str] = {}
    for judge_id, reason, verdict_count in rows:
        prefix = re.sub(r"[\d,]+", "", reason)[:REASON_PREFIX_LENGTH]
        first_reason = first_reason_by_prefix.setdefault(prefix, reason)
        counts_by_judge[judge_id][first_reason] += verdict_count

    summaries = []
    for judge in project.judges.select_related("connection").filter(id__in=counts_by_judge):
        reason_counts = counts_by_judge[judge.id]
        summaries.append(UnscoredSummary(judge, reason_counts.total(), reason_counts.most_common(MAX_REASON_COUNT)))
    return summaries
