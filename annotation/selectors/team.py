"""The progress of a project's review, and statistics for each reviewer."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from django.db.models import Count

from annotation.models import Label, Review, Stream
from annotation.selectors.verdicts import get_disputed_verdicts, get_reviewable_verdicts
from apter.stats.intervals import BernoulliTrial, Rate, compute_weighted_rate
from workspace.models import Membership, Project, Role


@dataclass
class ReviewerStatistics:
    membership: Membership
    review_count: int = 0
    skip_count: int = 0
    item_count: int = 0
    seconds_per_item: list[float] = field(default_factory=list)
    """One value for each timed review."""
    agreement_trials: list[BernoulliTrial] = field(default_factory=list)
    """One trial for each label that has a reference verdict from other reviewers."""

    @property
    def username(self) -> str:
        return self.membership.user.username

    @property
    def subdomains(self) -> list[str] | None:
        """The assigned sub-domains, or None for all."""
        return self.membership.assignment.subdomains if hasattr(self.membership, "assignment") else None

    @property
    def median_seconds_per_item(self) -> float | None:
        return median(self.seconds_per_item) if self.seconds_per_item else None

    @property
    def agreement(self) -> Rate:
        return compute_weighted_rate(self.agreement_trials)


class _Adjudication(NamedTuple):
    reviewer: str
    met: bool | None


def count_review_progress(project: Project) -> dict[str, int]:
    """Count the reviewable verdicts, the reviewed items, and the open tasks and disputes, under the API's keys."""
    return {
        "judged": get_reviewable_verdicts(project).filter(verdict__isnull=False).count(),
        "blind": _count_reviewed_items(project, Stream.AUDIT),
        "sighted": _count_reviewed_items(project, Stream.PRIORITIZED),
        "open": project.tasks.filter(is_open=True).count(),
        "disputes": get_disputed_verdicts(project).count(),
    }


def get_reviewer_statistics(project: Project, hidden_response_ids: Sequence[int]) -> list[ReviewerStatistics]:
    """Return statistics for each member who may review. Their agreement excludes `hidden_response_ids`."""
    memberships = project.memberships.filter(role__gte=Role.ANNOTATOR).select_related("user", "assignment")
    statistics_by_username = {
        membership.user.username: ReviewerStatistics(membership)
        for membership in memberships.order_by("user__username")
    }
    reviews = Review.objects.filter(task__project=project, reviewer__username__in=statistics_by_username)
    rows = (
        reviews.exclude(state=Review.State.HELD)
        .annotate(item_count=Count("labels__item_version", distinct=True))
        .values_list("reviewer__username", "state", "duration_seconds", "item_count")
    )
    for username, state, duration_seconds, item_count in rows:
        statistics = statistics_by_username[username]
        if state == Review.State.DONE:
            statistics.review_count += 1
        else:
            statistics.skip_count += 1
        statistics.item_count += item_count
        if item_count and duration_seconds:
            statistics.seconds_per_item.append(duration_seconds / item_count)
    for username, trials in _collect_agreement_trials(project, statistics_by_username, hidden_response_ids).items():
        statistics_by_username[username].agreement_trials = trials
    return list(statistics_by_username.values())


def _count_reviewed_items(project: Project, stream: Stream) -> int:
    """Count the distinct responses and items that have a label in `stream`, imported labels aside."""
    labels = Label.objects.filter(response__query__project=project, review__isnull=False, stream=stream)
    return labels.values("response", "item_version").distinct().count()


def _collect_agreement_trials(
    project: Project, usernames: Collection[str], hidden_response_ids: Sequence[int]
) -> dict[str, list[BernoulliTrial]]:
    """Compare the first label of each of `usernames` on each item with its reference verdict, where there is one."""
    reviewed_responses = Label.objects.filter(reviewer__in=usernames).values("response")
    labels = Label.objects.filter(response__query__project=project, met__isnull=False, response__in=reviewed_responses)
    rows = (
        labels.exclude(response__in=hidden_response_ids)
        .order_by("stream", "id")
        .values_list("response__query", "response", "item_version", "reviewer", "stream", "met")
    )
    votes_by_key = defaultdict[tuple[int, int, int], dict[str, bool]](dict)
    adjudications = {}
    for query_id, response_id, item_version_id, reviewer, stream, met in rows:
        key = (query_id, response_id, item_version_id)
        if stream == Stream.ADJUDICATION:
            adjudications[key] = _Adjudication(reviewer, met)
        else:
            votes_by_key[key].setdefault(reviewer, bool(met))

    trials_by_username = defaultdict(list)
    for key, votes in votes_by_key.items():
        query_id, _, _ = key
        for username in votes.keys() & usernames:
            reference_verdict = _find_reference_verdict(username, votes, adjudications.get(key))
            if reference_verdict is not None:
                trials_by_username[username].append(BernoulliTrial(query_id, votes[username] == reference_verdict))
    return trials_by_username


def _find_reference_verdict(
    username: str, votes: Mapping[str, bool], adjudication: _Adjudication | None
) -> bool | None:
    """Return another user's `adjudication`, or else the unanimous verdict of two or more other reviewers, or None."""
    if adjudication and adjudication.reviewer != username:
        return adjudication.met
    other_votes = [met for reviewer, met in votes.items() if reviewer != username]
    is_unanimous = len(other_votes) > 1 and len(set(other_votes)) == 1
    return other_votes[0] if is_unanimous else None
