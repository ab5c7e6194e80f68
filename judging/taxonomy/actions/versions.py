"""Creating, pruning and approving versions of the error taxonomy."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from pydantic import ValidationError

import apter.taxonomy
from apter.errors import InvalidInputError, describe_validation_error
from apter.taxonomy.metrics import ClassifiedTrace, select_modes_greedily
from apter.taxonomy.modes import NO_ANSWER_MODE, FailureMode, generate_unused_mode_ids
from apter.text import compute_digest, format_count
from criteria.actions.reserved_ids import set_reserved_id_names
from judging.models import Taxonomy
from judging.taxonomy.actions.proposals import start_proposing
from judging.taxonomy.selectors import get_latest_classifier_judge, get_tested_traces
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project
from workspace.models import Project, User


@transaction.atomic
def create_version(
    project: Project,
    modes: Sequence[FailureMode],
    tuned_on: Iterable[str],
    note: str,
    *,
    actor: User | None,
    approved: bool = False,
) -> Taxonomy:
    """Store `modes` as the next version. `tuned_on` has the keys of the queries that it was mined from or pruned on.

    A mode with an empty ID gets one that the project has never used for a mode or a criterion.
    """
    lock_project(project)
    try:
        content = apter.taxonomy.Taxonomy(modes=_assign_mode_ids(project, modes), tuned_on=sorted(set(tuned_on)))
    except ValidationError as error:
        raise InvalidInputError(f"The taxonomy: {describe_validation_error(error)}.") from None
    set_reserved_id_names(project, {mode.id: mode.description for mode in (*content.modes, NO_ANSWER_MODE)})
    version = project.taxonomies.create(
        number=project.taxonomies.count() + 1,
        content_json=content.model_dump(exclude_defaults=True),
        note=note,
        author=actor,
        approved=approved,
    )
    record_audit_entry(project, "taxonomy.changed", actor=actor, version=version.number)
    return version


@transaction.atomic
def create_mined_version(
    project: Project,
    mined_taxonomy: apter.taxonomy.Taxonomy,
    duplicate_ids: Sequence[str],
    note: str,
    *,
    discard_existing_modes: bool,
) -> Taxonomy:
    """Add the modes of `mined_taxonomy` to those of the latest version, and store the result as a draft.

    `duplicate_ids` has, for each mined mode, the ID of the existing mode that it repeats, or "". A duplicate only
    adds its sources to that mode, so that the experts' edits are kept.
    """
    lock_project(project)
    latest_version = None if discard_existing_modes else project.taxonomies.first()
    existing_modes = dict(latest_version.modes) if latest_version else {}
    existing_tuned_on = latest_version.content.tuned_on if latest_version else []
    new_modes = []
    for mode, duplicate_id in zip(mined_taxonomy.modes, duplicate_ids, strict=True):
        if duplicate_id in existing_modes:
            existing_modes[duplicate_id] = existing_modes[duplicate_id].merge_modes([mode])
        else:
            new_modes.append(_clear_mode_id(mode))
    modes = [*existing_modes.values(), *new_modes]
    return create_version(project, modes, mined_taxonomy.tuned_on + existing_tuned_on, note, actor=None)


@transaction.atomic
def import_taxonomy(project: Project, taxonomy: apter.taxonomy.Taxonomy, source_name: str, *, actor: User) -> Taxonomy:
    """Store `taxonomy` as the next version, a draft. A mode keeps its ID unless `project` uses it for another thing."""
    lock_project(project)
    criterion_ids = set(project.nodes.values_list("code", flat=True))
    earlier_modes: dict[str, FailureMode] = {}
    for version in project.taxonomies.order_by("number"):
        earlier_modes |= version.modes

    modes = []
    for mode in taxonomy.modes:
        earlier_mode = earlier_modes.get(mode.id)
        has_id_conflict = mode.id in criterion_ids or (earlier_mode and not _is_same_mode(earlier_mode, mode))
        modes.append(_clear_mode_id(mode) if has_id_conflict else mode)
    return create_version(project, modes, taxonomy.tuned_on, f"From {source_name}", actor=actor)


@transaction.atomic
def restore_version(version: Taxonomy, *, actor: User) -> Taxonomy:
    """Copy `version` as the next version. The copy is a draft, because it may bring back a defective mode."""
    note = f"Restored version {version.number}"
    return create_version(version.project, version.content.modes, version.content.tuned_on, note, actor=actor)


@transaction.atomic
def prune_version(version: Taxonomy, *, actor: User) -> Taxonomy:
    """Create the next version, with the modes of `version` that lower its balanced accuracy disabled."""
    _lock_latest_version(version)
    judge = get_latest_classifier_judge(version.project)
    if judge is None or judge.taxonomy != version:
        raise InvalidInputError(f"Classify the labelled traces with version {version.number} first.")
    held_out_traces = get_tested_traces(judge, version.content.tuned_on)
    pruning_query_keys = _select_pruning_queries(version.project, held_out_traces)
    pruning_traces = [trace for trace in held_out_traces if trace.query in pruning_query_keys]
    enabled_ids = [mode.id for mode in version.content.enabled_modes]
    selected_ids = select_modes_greedily(enabled_ids, pruning_traces)
    content = version.content.prune_modes(selected_ids, pruning_query_keys)
    note = (
        f"Pruned to {len(selected_ids)} of {format_count(len(enabled_ids), 'mode')}, "
        f"on {format_count(len(pruning_query_keys), 'query')}"
    )
    return create_version(
        version.project, content.modes, content.tuned_on, note, actor=actor, approved=version.approved
    )


@transaction.atomic
def approve_version(version: Taxonomy, *, actor: User) -> Taxonomy:
    """Approve `version`, close the open reports (the approval page shows them), and propose its recurring modes."""
    _lock_latest_version(version)
    project = version.project
    version.approved = True
    version.save(update_fields=["approved"])
    closed_count = project.mode_reports.filter(is_open=True).update(is_open=False)
    start_proposing(project, actor=actor)
    record_audit_entry(project, "taxonomy.approved", actor=actor, version=version.number, reports_closed=closed_count)
    return version


def _assign_mode_ids(project: Project, modes: Sequence[FailureMode]) -> list[FailureMode]:
    """Give each of `modes` that has an empty ID one that is unused in `project`."""
    used_ids = {mode.id for mode in modes}
    used_ids.update(project.reserved_ids.values_list("code", flat=True))
    used_ids.update(project.nodes.values_list("code", flat=True))
    unused_ids = generate_unused_mode_ids(used_ids)
    return [mode if mode.id else mode.model_copy(update={"id": next(unused_ids)}) for mode in modes]


def _clear_mode_id(mode: FailureMode) -> FailureMode:
    """Copy `mode` without its ID, so that `create_version` assigns a new one."""
    return mode.model_copy(update={"id": ""})


def _is_same_mode(earlier_mode: FailureMode, mode: FailureMode) -> bool:
    """Return whether two modes with one ID share a description, a keyword or a source query."""
    return (
        earlier_mode.matches_description(mode.description)
        or earlier_mode.keyword == mode.keyword
        or not earlier_mode.query_ids.isdisjoint(mode.query_ids)
    )


def _select_pruning_queries(project: Project, held_out_traces: Sequence[ClassifiedTrace]) -> set[str]:
    """Return the keys of the held-out queries to prune on, which never include the test split.

    If the test split has none of `held_out_traces`, every second query is left out, to test the result on.
    """
    test_keys = set(project.queries.filter(split="test").values_list("key", flat=True))
    held_out_keys = {str(trace.query) for trace in held_out_traces}
    if held_out_keys & test_keys:
        return held_out_keys - test_keys
    shuffled_keys = sorted(held_out_keys, key=compute_digest)
    return set(shuffled_keys[::2])


def _lock_latest_version(version: Taxonomy) -> None:
    """Lock the project, and raise InvalidInputError if it has a version newer than `version`."""
    lock_project(version.project)
    if version.project.taxonomies.filter(number__gt=version.number).exists():
        raise InvalidInputError(
            f"The taxonomy has changed since you opened version {version.number}. Look at the new version first."
        )
