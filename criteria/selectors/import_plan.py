"""Computes the changes that importing criteria would make to the draft."""

from collections import defaultdict
from collections.abc import Sequence

from apter.errors import InvalidInputError
from apter.frameworks.criterion import GROUP_FIELDS, MAX_CRITERIA, Criterion
from apter.frameworks.diff import Difference, diff_criteria
from criteria.models import Level
from criteria.selectors.framework import get_draft_criteria, iter_unused_ids
from workspace.models import Project


def plan_import(project: Project, rows: Sequence[Criterion], *, retire_rest: bool = False) -> list[Difference]:
    """Return the changes that importing `rows` would make to the draft of `project`.

    A row that matches a draft criterion overwrites only the fields that it sets. With `retire_rest`, the draft
    criteria that no row matches are retired.
    """
    draft_criteria = get_draft_criteria(project)
    retired_names = dict(project.nodes.filter(retired=True, level=Level.CRITERION).values_list("code", "name"))
    unused_ids = iter_unused_ids(project, *{row.id for row in rows})
    normalizer = _GroupNameNormalizer(draft_criteria)

    imported_by_id = {}
    for row, match in zip(rows, _match_rows(rows, draft_criteria), strict=True):
        if row.id in retired_names and retired_names[row.id] != row.name:
            raise InvalidInputError(
                f"{row.id} is the ID of the retired criterion “{retired_names[row.id]}”. IDs are never reused."
            )
        row_fields = row.model_dump(exclude_unset=True)
        if match:
            criterion = match.model_copy(update=row_fields | {"id": match.id})
        else:
            row_fields["id"] = row.id or next(unused_ids)
            criterion = Criterion(**row_fields)
        imported_by_id[criterion.id] = normalizer.normalize_criterion(criterion)

    retained_by_id = {} if retire_rest else {criterion.id: criterion for criterion in draft_criteria}
    resulting_criteria = list((retained_by_id | imported_by_id).values())
    _validate_criteria(resulting_criteria)
    return diff_criteria(draft_criteria, resulting_criteria)


def _match_rows(rows: Sequence[Criterion], draft_criteria: list[Criterion]) -> list[Criterion | None]:
    """Return the draft criterion that each row updates, or None for a new one.

    A row with an ID matches by ID. Any other matches by path and name, or else by name, if the match is one to one.
    """
    unmatched_by_id = {criterion.id: criterion for criterion in draft_criteria}
    matches = [unmatched_by_id.pop(row.id, None) for row in rows]
    for get_key in (_get_path_key, _get_name_key):
        criteria_by_key = defaultdict(list)
        for criterion in unmatched_by_id.values():
            criteria_by_key[get_key(criterion)].append(criterion)
        row_indices_by_key = defaultdict(list)
        for index, row in enumerate(rows):
            if not row.id and not matches[index]:
                row_indices_by_key[get_key(row)].append(index)
        for key, row_indices in row_indices_by_key.items():
            candidates = criteria_by_key[key]
            if len(row_indices) == 1 and len(candidates) == 1:
                matches[row_indices[0]] = unmatched_by_id.pop(candidates[0].id)
    return matches


def _get_path_key(criterion: Criterion) -> tuple[str, ...]:
    """Return the case-folded domain, sub-domain, capability and name of `criterion`."""
    return tuple(getattr(criterion, field).casefold() for field in (*GROUP_FIELDS, "name"))


def _get_name_key(criterion: Criterion) -> tuple[str, ...]:
    return (criterion.name.casefold(),)


def _validate_criteria(criteria: list[Criterion]) -> None:
    """Raise InvalidInputError if there are too many `criteria`, or two with the same name in one group."""
    if len(criteria) > MAX_CRITERIA:
        raise InvalidInputError(
            f"A framework holds at most {MAX_CRITERIA:,} criteria, and this one would have {len(criteria):,}."
        )
    criteria_by_path: dict[tuple[str, ...], Criterion] = {}
    for criterion in criteria:
        first_criterion = criteria_by_path.setdefault(_get_path_key(criterion), criterion)
        if first_criterion is not criterion:
            raise InvalidInputError(
                f"{first_criterion.id} and {criterion.id} would both be named “{criterion.name}” in one group."
            )


class _GroupNameNormalizer:
    """Treats group names that differ only in letter case as one group, with the spelling that it saw first."""

    def __init__(self, existing_criteria: list[Criterion]) -> None:
        self._names_by_path: dict[tuple[str, ...], str] = {}
        for criterion in existing_criteria:
            self.normalize_criterion(criterion)

    def normalize_criterion(self, criterion: Criterion) -> Criterion:
        path_key = _get_path_key(criterion)
        group_names = {}
        for depth, field in enumerate(GROUP_FIELDS, start=1):
            group_names[field] = self._names_by_path.setdefault(path_key[:depth], getattr(criterion, field))
        return criterion.model_copy(update=group_names)
