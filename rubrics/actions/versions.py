"""Stores new rubric versions and their items in bulk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Max, OuterRef

from apter import cases
from apter.rubric_checks import check_rubric
from apter.text import compute_digest
from criteria.actions.reserved_ids import reserve_ids
from rubrics.actions.holds import enqueue_follow_up_jobs
from rubrics.actions.spot_checks import record_sample_results
from rubrics.models import Item, ItemVersion, Query, Rubric
from workspace.db import bulk
from workspace.models import Project, User


@dataclass(frozen=True)
class NewRubricVersion:
    """A rubric to store for `query`."""

    query: Query
    items: Sequence[cases.Item]
    fields: dict[str, Any] = field(default_factory=dict)
    """Values for fields of Rubric, which override the defaults."""
    item_version_ids: list[int] = field(default_factory=list)
    """The ItemVersion of each of `items`. `add_items` fills it in."""


def compute_item_digest(item: cases.Item) -> str:
    """Hash what identifies an ItemVersion: the ID, text and rule of `item`, but not its weight or criterion."""
    rule = item.rule.model_dump() if item.rule else None
    return compute_digest(item.id, item.text, rule)


@transaction.atomic
def add_rubric_versions(
    project: Project, versions: Sequence[NewRubricVersion], origin: str, *, actor: User | None
) -> list[Rubric]:
    """Store each of `versions` as the current rubric of its query. The caller must hold the queries' locks."""
    queries = [version.query for version in versions]
    queries_with_rubric = [query for query in queries if query.rubric_id]
    replaced_rubric_ids = [query.rubric_id for query in queries if query.rubric_id]
    earlier_rubrics = Rubric.objects.filter(query__in=[query.id for query in queries_with_rubric])
    last_numbers = dict(earlier_rubrics.values_list("query").annotate(last_number=Max("number", default=0)))
    default_fields = {
        "origin": origin,
        "author_id": actor.id if actor else None,
        "release_id": project.releases.values_list("id", flat=True).first(),
    }
    rubrics = [
        Rubric(
            query_id=version.query.id,
            number=last_numbers.get(version.query.id, 0) + 1,
            warnings=check_rubric(version.items),
            **(default_fields | version.fields),
        )
        for version in versions
    ]
    bulk.create_objects(rubrics)
    add_items(project, versions, rubrics)

    # A sampled rubric that had to be replaced counts as a defect of its batch.
    record_sample_results(replaced_rubric_ids, is_valid=False, actor=actor)
    enqueue_follow_up_jobs(project, queries_with_rubric, actor=actor)

    for query, rubric in zip(queries, rubrics, strict=True):
        query.rubric = rubric
    numbered_rubrics = Rubric.objects.filter(query=OuterRef("id"), number__isnull=False)
    latest_rubric_id = numbered_rubrics.order_by("-number").values("id")[:1]
    Query.objects.filter(id__in=[query.id for query in queries]).update(rubric=latest_rubric_id)
    return rubrics


def add_items(project: Project, versions: Sequence[NewRubricVersion], rubrics: Sequence[Rubric]) -> None:
    """Store the items of each of `versions` in the corresponding one of `rubrics`, and set its `item_version_ids`."""
    _ensure_item_versions(versions)
    reserve_ids(project, {item.criterion for version in versions for item in version.items})

    def iter_item_rows() -> Iterator[tuple[object, ...]]:
        for version, rubric in zip(versions, rubrics, strict=True):
            for item, item_version_id in zip(version.items, version.item_version_ids, strict=True):
                yield rubric.id, item_version_id, item.weight, item.criterion, item.model_extra

    bulk.insert_rows(Item, ("rubric_id", "item_version_id", "weight", "criterion", "extra"), iter_item_rows())


def _ensure_item_versions(versions: Sequence[NewRubricVersion]) -> None:
    """Find or insert the ItemVersion of every item in `versions`, and set their `item_version_ids`."""
    # A key is a query ID and an item digest.
    keys_by_version = []
    items_by_key: dict[tuple[int, str], cases.Item] = {}
    for version in versions:
        keys = [(version.query.id, compute_item_digest(item)) for item in version.items]
        keys_by_version.append(keys)
        items_by_key.update(zip(keys, version.items, strict=True))

    def iter_item_version_rows() -> Iterator[tuple[object, ...]]:
        for (query_id, digest), item in items_by_key.items():
            rule = item.rule.model_dump(exclude_defaults=True) if item.rule else None
            yield query_id, digest, item.id, item.text, rule

    item_version_ids = bulk.insert_rows(
        ItemVersion,
        ("query_id", "digest", "key", "text", "rule"),
        iter_item_version_rows(),
        unique_fields=("query_id", "digest"),
    )
    ids_by_key = dict(zip(items_by_key, item_version_ids, strict=True))
    for version, keys in zip(versions, keys_by_version, strict=True):
        version.item_version_ids[:] = [ids_by_key[key] for key in keys]
