"""Read-only queries on a project's error taxonomy and the traces that it has classified."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from apter.cases import ANY_ERROR_ITEM
from apter.errors import InvalidInputError
from apter.stats.intervals import Rate
from apter.taxonomy import FailureMode
from apter.taxonomy.metrics import ClassifiedTrace, TaxonomyAccuracy, compute_accuracy, compute_mode_rates
from judging.models import Diagnosis, EffectiveVerdict, Judge, Response, Taxonomy, Verdict
from judging.selectors.responses import get_non_rollout_responses
from workspace.models import Project

MAX_LISTED_SOURCE_COUNT = 30


class ModeRates(NamedTuple):
    """How often a mode was detected in wrong traces, and how often in correct ones."""

    true_positive_rate: Rate
    false_positive_rate: Rate


class SourceTrace(NamedTuple):
    """A trace that a mode was mined from. `mistake` is empty if its diagnosis is not stored in this project."""

    response: Response
    compressed_text: str
    mistake: str


@dataclass(frozen=True)
class TaxonomyMetrics:
    """The held-out `traces` that `judge` classified, and the metrics over them. Without a judge there are none."""

    judge: Judge | None
    traces: list[ClassifiedTrace]

    @property
    def accuracy(self) -> TaxonomyAccuracy:
        return compute_accuracy(self.traces)

    def compute_mode_rates(self, mode: FailureMode) -> ModeRates:
        """Compute the rates of `mode`. They are empty unless the judge applied the same text of it."""
        applied_modes = self.judge.taxonomy.modes if self.judge and self.judge.taxonomy else {}
        applied_mode = applied_modes.get(mode.id)
        was_applied = applied_mode is not None and applied_mode.enabled and applied_mode.fingerprint == mode.fingerprint
        return ModeRates(*compute_mode_rates(mode.id, self.traces if was_applied else []))


def require_latest_taxonomy(project: Project) -> Taxonomy:
    """Return the latest taxonomy version, or raise InvalidInputError if `project` has none."""
    latest_version = project.taxonomies.first()
    if latest_version is None:
        raise InvalidInputError("The project has no error taxonomy yet. Mine one first.")
    return latest_version


def get_calibrated_taxonomy(project: Project) -> Taxonomy:
    """Return the latest version for use as a reward, or raise InvalidInputError if it is unapproved or reported."""
    latest_version = require_latest_taxonomy(project)
    if not latest_version.approved or project.mode_reports.filter(is_open=True).exists():
        raise InvalidInputError("The error taxonomy needs an expert's approval, with no open report against it.")
    return latest_version


def get_latest_classifier_judge(project: Project, max_version: int | None = None) -> Judge | None:
    """Return the last judge to classify with the newest version that any judge has used, up to `max_version`."""
    judges = project.judges.filter(taxonomy__isnull=False, classified_at__isnull=False).select_related("taxonomy")
    if max_version:
        judges = judges.filter(taxonomy__number__lte=max_version)
    return judges.order_by("taxonomy__number", "classified_at").last()


def get_labelled_traces(project: Project) -> QuerySet[Any]:
    """Return the responses that are known to be right or wrong, annotated with `is_wrong`.

    The reviewers' verdict on the whole trace takes precedence over the response's `correct` label.
    """
    trace_verdicts = EffectiveVerdict.objects.filter(response=OuterRef("id"), item_version__key=ANY_ERROR_ITEM.id)
    is_wrong_by_review = Subquery(trace_verdicts.values("reviewer_verdict")[:1])
    is_wrong_by_label = Case(When(correct=True, then=False), When(correct=False, then=True))
    responses = get_non_rollout_responses(project).annotate(is_wrong=Coalesce(is_wrong_by_review, is_wrong_by_label))
    return responses.filter(is_wrong__isnull=False)


def get_classified_responses(judge: Judge) -> QuerySet[Response]:
    """Return the responses on which `judge` has a scored verdict for the whole trace."""
    trace_verdicts = judge.verdicts.filter(item_version__key=ANY_ERROR_ITEM.id, met__isnull=False)
    return get_non_rollout_responses(judge.project).filter(id__in=trace_verdicts.values("response"))


def get_unscored_classifications(judge: Judge | None, hidden_response_ids: Sequence[int]) -> QuerySet[Verdict]:
    """Return the unscored whole-trace verdicts of `judge` on responses that are not hidden."""
    verdicts = Verdict.objects.filter(judge=judge, item_version__key=ANY_ERROR_ITEM.id, met=None)
    return verdicts.exclude(response__in=hidden_response_ids)


def get_tested_traces(
    judge: Judge, tuning_query_keys: Collection[str], hidden_response_ids: Sequence[int] = ()
) -> list[ClassifiedTrace]:
    """Return the labelled traces that the taxonomy's `judge` has classified, except those of `tuning_query_keys`."""
    assert judge.taxonomy
    mode_ids_by_item_key = {mode.item.id: mode.id for mode in judge.taxonomy.content.modes}
    detected_ids_by_response = defaultdict(set)
    for response_id, item_key in judge.verdicts.filter(met=True).values_list("response", "item_version__key"):
        detected_ids_by_response[response_id].add(mode_ids_by_item_key.get(item_key, item_key))

    excluded_query_keys = set(tuning_query_keys)
    rows = _get_classified_labelled_traces(judge, hidden_response_ids).values_list("id", "query__key", "is_wrong")
    return [
        ClassifiedTrace(query_key, not is_wrong, frozenset(detected_ids_by_response[response_id]))
        for response_id, query_key, is_wrong in rows
        if query_key not in excluded_query_keys
    ]


def get_held_out_responses(
    judge: Judge, mode: FailureMode | None, hidden_response_ids: Sequence[int], *, is_wrong: bool
) -> QuerySet[Any]:
    """Return the wrong or the correct held-out responses that the taxonomy's `judge` has classified.

    Each is annotated with `is_detected`: whether the judge detected `mode`, or any error if `mode` is None.
    Those where it did come first.
    """
    assert judge.taxonomy
    item_key = mode.item.id if mode else ANY_ERROR_ITEM.id
    detections = Verdict.objects.filter(judge=judge, response=OuterRef("id"), met=True, item_version__key=item_key)
    responses = _get_classified_labelled_traces(judge, hidden_response_ids).filter(is_wrong=is_wrong)
    responses = responses.exclude(query__key__in=judge.taxonomy.content.tuned_on)
    return responses.annotate(is_detected=Exists(detections)).order_by("-is_detected", "id")


def compute_taxonomy_metrics(version: Taxonomy, hidden_response_ids: Sequence[int]) -> TaxonomyMetrics:
    """Compute the metrics of `version` from the last classification with it or with an earlier version."""
    judge = get_latest_classifier_judge(version.project, version.number)
    if judge is None or judge.taxonomy is None:
        return TaxonomyMetrics(None, [])
    tuning_query_keys = [*version.content.tuned_on, *judge.taxonomy.content.tuned_on]
    return TaxonomyMetrics(judge, get_tested_traces(judge, tuning_query_keys, hidden_response_ids))


def list_source_traces(project: Project, mode: FailureMode, hidden_response_ids: Sequence[int]) -> list[SourceTrace]:
    """List those of the first `MAX_LISTED_SOURCE_COUNT` sources of `mode` that are in `project` and not hidden."""
    sources = {(source.query, source.response): source for source in mode.sources[:MAX_LISTED_SOURCE_COUNT]}
    is_source = Q(pk__in=[])
    for query_key, response_key in sources:
        is_source |= Q(query__key=query_key, key=response_key)
    responses = get_non_rollout_responses(project).filter(is_source).exclude(id__in=hidden_response_ids)
    diagnoses = Diagnosis.objects.filter(response__in=responses).order_by("id")
    latest_diagnoses = dict(diagnoses.values_list("response", "result"))

    source_traces = []
    for response in responses:
        diagnosis = latest_diagnoses.get(response.id)
        if diagnosis:
            source_traces.append(SourceTrace(response, diagnosis["compressed"], diagnosis["mistake"]))
        else:
            source = sources[response.query.key, response.key]
            source_traces.append(SourceTrace(response, source.compressed or response.text, mistake=""))
    return source_traces


def _get_classified_labelled_traces(judge: Judge, hidden_response_ids: Sequence[int]) -> QuerySet[Any]:
    traces = get_labelled_traces(judge.project).filter(id__in=get_classified_responses(judge).values("id"))
    return traces.exclude(id__in=hidden_response_ids)
