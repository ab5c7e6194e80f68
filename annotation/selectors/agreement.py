"""Agreement between judges and reviewers, computed from the stored verdicts and labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from annotation.models import Defect, Label, Stream
from apter.review.consensus import BLIND_STREAMS
from apter.scoring import is_failure
from apter.stats.agreement import (
    Agreement,
    Pair,
    compute_krippendorff_alpha,
    compute_sampling_weights,
    get_majority_vote,
    measure,
)
from apter.stats.correction import AuditLabel, compute_corrected_rate
from apter.stats.intervals import Interval
from judging.models import Judge, Verdict
from judging.selectors.verdicts import ResponseItemKey, get_effective_verdicts
from rubrics.models import Item
from workspace.models import Project

MAX_REVIEWER_PAIRS = 8


@dataclass
class LabeledItem:
    """One item of one response, with each reviewer's verdict in `votes`."""

    query_id: int
    criterion: str
    item_weight: float
    inclusion: float | None = None
    votes: dict[str, bool] = field(default_factory=dict)
    sampling_weight: float = 1
    adjudicated_verdict: bool | None = None

    @property
    def met(self) -> bool | None:
        """The majority verdict. An adjudication breaks a tie, because excluding ties would overstate agreement."""
        majority_verdict = get_majority_vote(self.votes.values())
        return self.adjudicated_verdict if majority_verdict is None else majority_verdict


@dataclass(frozen=True)
class VerdictComparison:
    """A judge's verdict and the reviewers' majority verdict, on one item of one response."""

    pair: Pair
    key: ResponseItemKey
    labeled_item: LabeledItem
    probability: float | None
    """The judge's probability that the item is met."""


class ReviewerAgreement(NamedTuple):
    first_reviewer: str
    second_reviewer: str
    agreement: Agreement


class CorrectedFailureRate(NamedTuple):
    """The judge failed `failure_count` of `total_count` items. `estimate` corrects that with `label_count` labels."""

    failure_count: int
    total_count: int
    estimate: Interval
    label_count: int


class LabelSet:
    """A project's blind labels or, without `independent`, its non-blind labels. Only blind labels measure a judge.

    Labels on `hidden_response_ids` are excluded. With `criterion`, only the items of that criterion are included.
    """

    def __init__(
        self,
        project: Project,
        hidden_response_ids: Sequence[int] = (),
        *,
        independent: bool = True,
        criterion: str | None = None,
    ) -> None:
        self._project = project
        self._hidden_response_ids = hidden_response_ids
        streams = BLIND_STREAMS if independent else [Stream.PRIORITIZED]
        self._labels = _get_valid_labels(project, streams).exclude(response__in=hidden_response_ids)
        self.labeled_items = _load_labeled_items(self._labels, criterion)
        self.has_imported_labels = independent and self._labels.filter(stream=Stream.CENSUS).exists()
        self.tie_count = len([item for item in self.labeled_items.values() if item.met is None])

    def compare_with_judge(self, judge: Judge) -> list[VerdictComparison]:
        """Pair the verdicts of `judge` with the labels. Excludes ties, unscored verdicts and its tuning labels."""
        verdicts = Verdict.objects.filter(judge=judge, response__in=self._labels.values("response"), met__isnull=False)
        rows = verdicts.exclude(extra__has_key="tuned").order_by("id")
        comparisons = []
        for response_id, item_version_id, met, probability in rows.values_list("response", "item_version", "met", "p"):
            key = (response_id, item_version_id)
            item = self.labeled_items.get(key)
            if item is None or item.met is None or key in judge.tuning_keys:
                continue
            pair = Pair(item.query_id, bool(met), item.met, item.sampling_weight)
            comparisons.append(VerdictComparison(pair, key, item, probability))
        return comparisons

    def compare_reviewers(self) -> list[ReviewerAgreement]:
        """Measure the agreement of the `MAX_REVIEWER_PAIRS` pairs of reviewers who share the most items."""
        pairs_by_reviewers = defaultdict[tuple[str, str], list[Pair]](list)
        for item in self.labeled_items.values():
            for first_reviewer, second_reviewer in combinations(sorted(item.votes), 2):
                pair = Pair(item.query_id, item.votes[first_reviewer], item.votes[second_reviewer])
                pairs_by_reviewers[first_reviewer, second_reviewer].append(pair)
        ranked_reviewers = sorted(pairs_by_reviewers, key=lambda reviewers: -len(pairs_by_reviewers[reviewers]))
        return [
            ReviewerAgreement(*reviewers, measure(pairs_by_reviewers[reviewers]))
            for reviewers in ranked_reviewers[:MAX_REVIEWER_PAIRS]
        ]

    def compute_alphas(self) -> dict[str | None, float | None]:
        """Compute Krippendorff's alpha among the reviewers for each criterion, and overall under the key None."""
        votes_by_criterion = defaultdict[str | None, list[Iterable[bool]]](list)
        for item in self.labeled_items.values():
            if len(item.votes) > 1:
                votes_by_criterion[None].append(item.votes.values())
                votes_by_criterion[item.criterion].append(item.votes.values())
        return {criterion: compute_krippendorff_alpha(votes) for criterion, votes in votes_by_criterion.items()}

    def compute_corrected_failure_rates(self, model: str = "") -> dict[str | None, CorrectedFailureRate]:
        """Correct the judge's failure rate for each criterion that has labels, and overall under the key None.

        Rollouts are excluded. With `model`, only the responses of that model are counted.
        """
        if not self.labeled_items:
            return {}
        verdicts = get_effective_verdicts(self._project, hidden_response_ids=self._hidden_response_ids)
        verdicts = verdicts.filter(response__rollout=False, verdict__met__isnull=False)
        if model:
            verdicts = verdicts.filter(response__model=model)
        counts_by_criterion = _count_failures(verdicts)
        rates = {}
        for criterion, audit_labels in self._collect_audit_labels(verdicts).items():
            counts = counts_by_criterion[criterion]
            rates[criterion] = CorrectedFailureRate(
                failure_count=counts[True],
                total_count=counts.total(),
                estimate=compute_corrected_rate(counts, audit_labels),
                label_count=len(audit_labels),
            )
        return rates

    def _collect_audit_labels(self, verdicts: QuerySet) -> dict[str | None, list[AuditLabel]]:
        """Pair the effective `verdicts` with the labels, by criterion and overall under the key None."""
        labeled_verdicts = verdicts.filter(response__in=self._labels.values("response"))
        rows = labeled_verdicts.values_list("response", "item_version", "criterion", "weight", "verdict__met")
        labels_by_criterion = defaultdict[str | None, list[AuditLabel]](list)
        for response_id, item_version_id, criterion, weight, judge_met in rows:
            item = self.labeled_items.get((response_id, item_version_id))
            if item is None or item.met is None:
                continue
            audit_label = AuditLabel(
                item.query_id, is_failure(weight, judge_met), is_failure(weight, item.met), item.sampling_weight
            )
            labels_by_criterion[None].append(audit_label)
            labels_by_criterion[criterion].append(audit_label)
        return labels_by_criterion


def measure_overall_agreement(comparisons: Iterable[VerdictComparison]) -> Agreement:
    return measure([comparison.pair for comparison in comparisons])


def measure_agreement_by_criterion(comparisons: Iterable[VerdictComparison]) -> dict[str, Agreement]:
    """Measure the agreement of `comparisons` for each criterion ID, in sorted order."""
    comparisons_by_criterion = defaultdict(list)
    for comparison in comparisons:
        comparisons_by_criterion[comparison.labeled_item.criterion].append(comparison)
    return {
        criterion: measure_overall_agreement(comparisons_by_criterion[criterion])
        for criterion in sorted(comparisons_by_criterion)
    }


def _get_valid_labels(project: Project, streams: Sequence[str]) -> QuerySet[Label]:
    """Return the labels in `streams` that have a verdict, except on items that were reported as defective blind.

    A defect reported after the judge's verdict was revealed excludes nothing, since that would bias the sample.
    """
    is_item_defect = Q(hold__item_version=OuterRef("item_version"))
    is_rubric_defect = Q(hold__item_version=None, hold__rubric__items__item_version=OuterRef("item_version"))
    blind_defects = Defect.objects.filter(
        is_item_defect | is_rubric_defect, response=OuterRef("response"), blind=True, hold__dismissed=False
    )
    return Label.objects.filter(
        ~Exists(blind_defects), response__query__project=project, met__isnull=False, stream__in=streams
    )


def _load_labeled_items(labels: QuerySet[Label], criterion: str | None) -> dict[ResponseItemKey, LabeledItem]:
    """Group `labels` by response and item, with sampling weights and adjudications. `criterion` None is all."""
    items = Item.objects.filter(item_version__in=labels.values("item_version"))
    item_fields = {
        item_version_id: (item_criterion, weight)
        for item_version_id, item_criterion, weight in items.values_list("item_version", "criterion", "weight")
    }
    rows = labels.order_by("stream").values_list(
        "response__query", "response", "item_version", "reviewer", "met", "inclusion"
    )
    labeled_items: dict[ResponseItemKey, LabeledItem] = {}
    for query_id, response_id, item_version_id, reviewer, met, inclusion in rows:
        item_criterion, weight = item_fields[item_version_id]
        if criterion is not None and criterion != item_criterion:
            continue
        key = (response_id, item_version_id)
        if key not in labeled_items:
            labeled_items[key] = LabeledItem(query_id, item_criterion, weight, inclusion)
        labeled_items[key].votes[reviewer] = bool(met)

    sampling_weights = compute_sampling_weights([item.inclusion for item in labeled_items.values()])
    for item, sampling_weight in zip(labeled_items.values(), sampling_weights, strict=True):
        item.sampling_weight = sampling_weight

    adjudications = Label.objects.filter(response__in=labels.values("response"), stream=Stream.ADJUDICATION)
    for response_id, item_version_id, met in adjudications.order_by("id").values_list(
        "response", "item_version", "met"
    ):
        if (response_id, item_version_id) in labeled_items:
            labeled_items[response_id, item_version_id].adjudicated_verdict = met
    return labeled_items


def _count_failures(verdicts: QuerySet) -> dict[str | None, Counter[bool | None]]:
    """Count the effective `verdicts` by whether the judge failed the item, by criterion and overall under None."""
    counts_by_criterion = defaultdict[str | None, Counter[bool | None]](Counter)
    rows = verdicts.values_list("criterion", "weight", "verdict__met").annotate(Count("id"))
    for criterion, weight, met, verdict_count in rows:
        has_failed = is_failure(weight, met)
        counts_by_criterion[None][has_failed] += verdict_count
        counts_by_criterion[criterion][has_failed] += verdict_count
    return counts_by_criterion
