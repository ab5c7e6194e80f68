"""Prepares the draft tree and import previews for their pages."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet

from apter.frameworks.diff import Difference
from apter.frameworks.reading import FrameworkFile
from criteria.models import Node, Release
from criteria.selectors.framework import (
    TreeEntry,
    compute_criteria_digest,
    get_draft_criteria,
    get_draft_tree,
    get_latest_release,
)
from criteria.selectors.import_plan import plan_import
from workspace.models import Project

MAX_PREVIEW_CHANGES = 500


class TreeRow(NamedTuple):
    """One row of the tree. Templates print unpacked strings several times faster than numbers or attributes."""

    id: str
    level: str
    depth: str
    name: str
    definition: str
    code: str
    is_penalty: bool


@dataclass(frozen=True)
class DraftOverview:
    rows: list[TreeRow]
    criterion_count: int
    model_generated_count: int
    latest_release: Release | None
    has_unpublished_changes: bool


@dataclass(frozen=True)
class ImportPreview:
    """What an import would change. The page posts the first four fields back, so nothing is stored until then."""

    file_name: str
    criteria_json: str
    draft_digest: str
    retire_rest: bool
    criterion_count: int
    warnings: list[str]
    restored_nodes: QuerySet[Node]
    counts_by_kind: list[tuple[str, int]]
    listed_changes: list[Difference]
    unlisted_count: int


def build_draft_overview(project: Project) -> DraftOverview:
    entries = get_draft_tree(project)
    criteria = [entry.to_criterion() for entry in entries if entry.node.is_criterion]
    release = get_latest_release(project)
    released_criteria = list(release.criteria.values()) if release else []
    return DraftOverview(
        rows=[_build_tree_row(entry) for entry in entries],
        criterion_count=len(criteria),
        model_generated_count=sum(1 for entry in entries if entry.node.model_generated),
        latest_release=release,
        has_unpublished_changes=criteria != released_criteria,
    )


def build_import_preview(
    project: Project, framework_file: FrameworkFile, file_name: str, *, retire_rest: bool
) -> ImportPreview:
    """Describe what importing `framework_file` would change. Additions are listed last, so they are omitted first."""
    rows = framework_file.criteria
    # Compute the digest before the plan: a concurrent edit then invalidates the preview instead of going unseen.
    draft_digest = compute_criteria_digest(get_draft_criteria(project))
    changes = plan_import(project, rows, retire_rest=retire_rest)
    sorted_changes = sorted(changes, key=lambda change: change.kind == "added")
    codes = {row.id for row in rows if row.id}
    return ImportPreview(
        file_name=file_name,
        criteria_json=json.dumps([row.model_dump(exclude_unset=True) for row in rows], ensure_ascii=False),
        draft_digest=draft_digest,
        retire_rest=retire_rest,
        criterion_count=len(rows),
        warnings=framework_file.notes,
        restored_nodes=project.nodes.filter(retired=True, code__in=codes),
        counts_by_kind=sorted(Counter(change.kind for change in changes).items()),
        listed_changes=sorted_changes[:MAX_PREVIEW_CHANGES],
        unlisted_count=max(0, len(changes) - MAX_PREVIEW_CHANGES),
    )


def _build_tree_row(entry: TreeEntry) -> TreeRow:
    node = entry.node
    return TreeRow(
        id=str(node.id),
        level=str(node.level),
        depth=str(len(entry.ancestors)),
        name=node.name,
        definition=node.definition,
        code=node.code,
        is_penalty=node.weight < 0,
    )
