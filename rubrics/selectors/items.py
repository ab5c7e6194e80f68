"""Reads of rubric items, and of how they relate to the framework's releases."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from apter import cases
from apter.frameworks.criterion import Criterion
from apter.frameworks.diff import Difference
from criteria.models import Level, Release
from rubrics.models import Generation, GenerationTask, Item, Query, Rubric
from rubrics.selectors.holds import build_defective_condition
from workspace.models import Project


def get_current_items(project: Project) -> QuerySet[Item]:
    """Return the items of each query's current rubric."""
    return Item.objects.filter(rubric__current_for__project=project)


def get_case_items(rubric: Rubric) -> list[cases.Item]:
    """Return the items of `rubric` in the format of case files."""
    return [item.to_case_item() for item in rubric.items.all()]


def get_items_by_rubric(rubric_ids: Iterable[int | None]) -> dict[int | None, list[Any]]:
    """Return the items of each of `rubric_ids`, annotated with `is_defective`. Any other key gives an empty list."""
    items = Item.objects.filter(rubric__in=set(rubric_ids)).annotate(is_defective=build_defective_condition())
    items_by_rubric_id: dict[int | None, list[Any]] = defaultdict(list)
    for item in items:
        items_by_rubric_id[item.rubric_id].append(item)
    return items_by_rubric_id


def get_stale_items(project: Project, criteria: Mapping[str, Criterion]) -> QuerySet[Item]:
    """Return the current items whose criterion is missing from `criteria`, or has changed scope since their release."""
    release_ids_in_use = Rubric.objects.filter(current_for__project=project).values("release")
    is_stale = Q(pk__in=[])
    for release in project.releases.filter(id__in=release_ids_in_use):
        changed_codes = [
            code for code, criterion in release.criteria.items() if not criterion.has_same_scope(criteria.get(code))
        ]
        if changed_codes:
            is_stale |= Q(rubric__release=release, criterion__in=changed_codes)
    return get_current_items(project).filter(is_stale)


def get_unlinked_items(release: Release) -> QuerySet[Item]:
    """Return the current items whose criterion was never in the framework, unless linking to `release` was tried."""
    framework_codes = release.project.nodes.filter(level=Level.CRITERION).values("code")
    link_tasks = GenerationTask.objects.filter(
        generation__kind=Generation.Kind.LINK, generation__release=release, finished=True
    )
    tried_rubric_ids = link_tasks.annotate(version=Coalesce("result", "replaces")).values("version")
    items = get_current_items(release.project)
    return items.exclude(criterion__in=framework_codes).exclude(rubric__in=tried_rubric_ids)


def get_outdated_criteria(rubric: Rubric) -> list[Difference]:
    """Return the criteria of `rubric` that changed scope or were retired between its release and the latest one."""
    latest_release = rubric.query.project.releases.defer("snapshot").first()
    if not latest_release or rubric.release_id == latest_release.id or not rubric.release:
        return []
    differences = []
    for code in dict.fromkeys(item.criterion for item in rubric.items.all()):
        old_criterion = rubric.release.criteria.get(code)
        if not old_criterion:
            continue
        new_criterion = latest_release.criteria.get(code)
        if not old_criterion.has_same_scope(new_criterion):
            differences.append(Difference(old_criterion, new_criterion))
    return differences


def iter_unused_item_keys(query: Query) -> Iterator[str]:
    """Yield the keys R1, R2 and so on that no item of `query` has had."""
    used_keys = set(query.item_versions.values_list("key", flat=True))
    for number in itertools.count(1):
        key = f"R{number}"
        if key not in used_keys:
            yield key
