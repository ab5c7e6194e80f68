"""Sampling of new review tasks, with one method for each stream. The caller holds the review queue's lock."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Exists, F, Max, Q, QuerySet

from annotation.actions.ranking import rank_responses
from annotation.actions.task_creation import create_task
from annotation.models import Label, ReviewPriority, ReviewQueue, Stream, Task
from annotation.selectors.queue import get_subdomains_by_criterion
from annotation.selectors.verdicts import (
    build_unreviewed_filter,
    get_disputed_verdicts,
    get_open_tasks_on_outer_row,
    get_prioritizable_verdicts,
    get_reviewable_verdicts,
)
from apter.review.queue import select_priority_items
from judging.actions.visibility import block_all_reviewers
from judging.models import Response
from rubrics.models import Item
from workspace.db.postgresql import disable_sort_plans

INLINE_RANKING_LIMIT = 200
"""The number of responses that are ranked during a request, when no stored priority is left."""
INCLUSION_TOLERANCE = 0.01
"""A large project updates the earlier inclusion probabilities only when one is too low by this fraction."""


class _AuditSample(NamedTuple):
    response_id: int
    item_version_id: int
    criterion: str
    sampling_key: float


@dataclass
class TaskSampler:
    """Creates tasks for one reviewer. It increments the counters of `queue`, which the caller saves."""

    queue: ReviewQueue
    subdomains: list[str] | None
    """The reviewer's sub-domains, or None for all."""
    hidden_response_ids: list[int]
    """Responses whose verdicts the reviewer must not see, so that they can only get blind tasks."""
    revealed_response_ids: list[int]
    """Responses on which the reviewer holds a non-blind task."""

    @property
    def subdomain_filter(self) -> Q:
        """A filter for the reviewer's sub-domains, on rows with a `subdomain` field."""
        return Q() if self.subdomains is None else Q(subdomain__in=self.subdomains)

    def sample_audit_task(self) -> Task | None:
        """Create a blind task on the unsampled item (or response, with `blind_rubrics`) with the lowest sampling key.

        Keys are uniform in [0, 1), and every lower key has been sampled already. So this key is the inclusion
        probability of all audit tasks so far, and responses added later are sampled until they reach the same rate.
        """
        verdicts = self._filter_for_reviewer(get_reviewable_verdicts(self.queue.project), self.revealed_response_ids)
        unsampled_verdicts = verdicts.filter(
            build_unreviewed_filter(Stream.AUDIT), verdict__isnull=False, response__rollout=False
        )
        sample = self._find_lowest_key(unsampled_verdicts)
        if sample is None:
            return None
        if self.queue.blind_rubrics:
            response_verdicts = unsampled_verdicts.filter(response=sample.response_id)
            item_version_ids = list(response_verdicts.values_list("item_version", flat=True))
        else:
            item_version_ids = [sample.item_version_id]
        # The keys apply only to the fraction that an imported audit has not sampled.
        inclusion = 1 - (1 - self._get_imported_inclusion()) * (1 - sample.sampling_key)
        self._update_earlier_inclusions(inclusion)
        subdomain = self._subdomains_by_criterion.get(sample.criterion, "")
        task = self._create_task(Stream.AUDIT, sample.response_id, item_version_ids, subdomain, inclusion)
        if task.overlap > 1:
            block_all_reviewers(task.response_id, task.visibility_block_reason)
        return task

    def sample_prioritized_task(self) -> Task | None:
        """Create a non-blind task on the verdict with the highest priority, ranking responses if none is stored."""
        project = self.queue.project
        excluded_response_ids = self.hidden_response_ids + self.revealed_response_ids
        priorities = project.review_priorities.filter(build_unreviewed_filter(), self.subdomain_filter)
        priorities = priorities.exclude(response__in=excluded_response_ids).order_by("-priority")
        task = self._create_top_priority_task(priorities)
        if task:
            return task
        verdicts = self._filter_for_reviewer(get_prioritizable_verdicts(project), excluded_response_ids)
        unreviewed_verdicts = verdicts.filter(build_unreviewed_filter()).order_by("-response")
        with disable_sort_plans():
            response_ids = list(
                unreviewed_verdicts.values_list("response", flat=True).distinct()[:INLINE_RANKING_LIMIT]
            )
        rank_responses(project, response_ids)
        return self._create_top_priority_task(priorities)

    def sample_dispute_task(self) -> Task | None:
        """Create a task on one response's disputed items. Ties come first, as the judge's verdict counts on them."""
        verdicts = self._filter_for_reviewer(get_disputed_verdicts(self.queue.project), self.hidden_response_ids)
        pending_verdicts = verdicts.filter(~Exists(get_open_tasks_on_outer_row()))
        first_verdict = pending_verdicts.order_by(F("reviewer_verdict").asc(nulls_first=True), "id").first()
        if first_verdict is None:
            return None
        response_verdicts = pending_verdicts.filter(response=first_verdict.response_id)
        item_version_ids = list(response_verdicts.values_list("item_version", flat=True))
        subdomain = self._subdomains_by_criterion.get(first_verdict.criterion, "")
        return self._create_task(Stream.ADJUDICATION, first_verdict.response_id, item_version_ids, subdomain)

    @cached_property
    def _subdomains_by_criterion(self) -> dict[str, str]:
        return get_subdomains_by_criterion(self.queue.project)

    def _filter_for_reviewer(self, verdicts: QuerySet[Any], excluded_response_ids: list[int]) -> QuerySet[Any]:
        """Return the `verdicts` in the reviewer's sub-domains, except those on `excluded_response_ids`."""
        verdicts = verdicts.exclude(response__in=excluded_response_ids)
        if self.subdomains is None:
            return verdicts
        excluded_criteria = [
            criterion
            for criterion, subdomain in self._subdomains_by_criterion.items()
            if subdomain not in self.subdomains
        ]
        return verdicts.exclude(criterion__in=excluded_criteria)

    def _find_lowest_key(self, verdicts: QuerySet[Any]) -> _AuditSample | None:
        key_field = "response__sampling_key" if self.queue.blind_rubrics else "sampling_key"
        for upper_bound in self._get_key_upper_bounds():
            bounded_verdicts = verdicts.filter(**{f"{key_field}__lt": upper_bound}).order_by(key_field, "id")
            row = bounded_verdicts.values_list("response", "item_version", "criterion", key_field).first()
            if row:
                return _AuditSample(*row)
        return None

    def _get_key_upper_bounds(self) -> list[float]:
        """Return rising bounds for the key search. The next key is usually just above the last, in few rows."""
        if not self.queue.project.is_large:
            return [0.01, 1.01]
        audit_tasks = self.queue.project.tasks.filter(stream=Stream.AUDIT)
        last_inclusion = audit_tasks.values_list("inclusion", flat=True).last() or 0
        return [last_inclusion + 0.0001, last_inclusion + 0.01, 1.01]

    def _get_imported_inclusion(self) -> float:
        """Return the highest inclusion probability among the imported audit labels, or 0."""
        imported_labels = Label.objects.filter(
            response__query__project=self.queue.project, review=None, stream=Stream.AUDIT
        )
        return imported_labels.aggregate(max_inclusion=Max("inclusion", default=0))["max_inclusion"]

    def _update_earlier_inclusions(self, inclusion: float) -> None:
        """Raise the earlier audit tasks and labels in the reviewer's sub-domains to the probability `inclusion`."""
        project = self.queue.project
        tolerance = INCLUSION_TOLERANCE if project.is_large else 0
        earlier_tasks = project.tasks.filter(self.subdomain_filter, stream=Stream.AUDIT, inclusion__lt=inclusion)
        if earlier_tasks.filter(inclusion__lt=inclusion * (1 - tolerance)).exists():
            Label.objects.filter(review__task__in=earlier_tasks, stream=Stream.AUDIT).update(inclusion=inclusion)
            earlier_tasks.update(inclusion=inclusion)

    def _create_top_priority_task(self, priorities: QuerySet[ReviewPriority]) -> Task | None:
        """Create a task on the response of the first of `priorities`, deleting outdated priorities on the way."""
        project = self.queue.project
        while top_priority := priorities.first():
            response_id = top_priority.response_id
            current_verdicts = get_prioritizable_verdicts(project).filter(response=response_id)
            current_item_version_ids = set(current_verdicts.values_list("item_version", flat=True))
            if top_priority.item_version_id in current_item_version_ids:
                response_priorities = priorities.filter(response=response_id, item_version__in=current_item_version_ids)
                priority_by_item_version = dict(response_priorities.values_list("item_version", "priority"))
                item_version_ids = select_priority_items(priority_by_item_version)
                return self._create_task(Stream.PRIORITIZED, response_id, item_version_ids, top_priority.subdomain)
            stored_priorities = project.review_priorities.filter(response=response_id)
            stored_priorities.exclude(item_version__in=current_item_version_ids).delete()
        return None

    def _create_task(
        self,
        stream: Stream,
        response_id: int,
        item_version_ids: list[int],
        subdomain: str,
        inclusion: float | None = None,
    ) -> Task:
        """Create a task on those `item_version_ids` that are in the same rubric or checklist as the first one."""
        rubric_ids = Response.objects.values_list("query__rubric", "checklist").get(id=response_id)
        rubric_by_item_version = dict(Item.objects.filter(rubric__in=rubric_ids).values_list("item_version", "rubric"))
        rubric_id = rubric_by_item_version[item_version_ids[0]]
        task_item_version_ids = [
            item_version_id
            for item_version_id in item_version_ids
            if rubric_by_item_version[item_version_id] == rubric_id
        ]
        if stream == Stream.AUDIT:
            self.queue.audited_count += len(task_item_version_ids)
        elif stream == Stream.PRIORITIZED:
            self.queue.prioritized_count += len(task_item_version_ids)
        return create_task(
            self.queue.project,
            response_id,
            rubric_id,
            task_item_version_ids,
            stream=stream,
            subdomain=subdomain,
            inclusion=inclusion,
            overlap=1 if stream == Stream.ADJUDICATION else self.queue.overlap,
        )
