"""Storing verdicts, and choosing the effective verdict for each response and item."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from django.db import transaction

from apter.judge import ItemVerdict
from apter.review.consensus import Consensus
from judging.models import EffectiveVerdict, Judge, Verdict
from judging.selectors.verdicts import ResponseItemKey
from workspace.db.bulk import insert_rows

ItemVerdictMap = dict[ResponseItemKey, ItemVerdict]
EffectivePolicy = Literal["always", "gaps", "never"]
"""When a new verdict becomes the effective one. `gaps` means only where no judge has a scored effective verdict."""


class NewVerdict(NamedTuple):
    """The column values of a `Verdict` row, for a bulk upsert."""

    response_id: int
    item_version_id: int
    judge_id: int
    met: bool | None
    p: float | None
    reason: str
    quote: str
    extra: dict[str, Any]
    cache_key: str = ""
    has_member_disagreement: bool = False


class StoredVerdict(NamedTuple):
    """The columns of a `Verdict` row that decide whether it becomes effective."""

    id: int
    response_id: int
    item_version_id: int
    met: bool | None


STORED_VERDICT_FIELDS = StoredVerdict._fields
_KEY_FIELDS = ("response_id", "item_version_id")
_UNIQUE_VERDICT_FIELDS = (*_KEY_FIELDS, "judge_id")


@transaction.atomic
def store_item_verdicts(
    judge: Judge, item_verdicts: ItemVerdictMap, effective_policy: EffectivePolicy = "always"
) -> None:
    """Store `item_verdicts` as verdicts of `judge`. Its members' verdicts are stored too, but are not effective."""
    for member_index, member in enumerate(judge.members):
        store_item_verdicts(member, _select_member_verdicts(member, member_index, item_verdicts), "never")
    new_verdicts = [_build_new_verdict(judge, key, item_verdict) for key, item_verdict in item_verdicts.items()]
    store_verdicts(new_verdicts, effective_policy)


@transaction.atomic
def store_verdicts(verdicts: Sequence[NewVerdict], effective_policy: EffectivePolicy = "always") -> None:
    """Upsert `verdicts`: each replaces the same judge's earlier verdict on that response and item."""
    verdict_ids = insert_rows(
        Verdict,
        NewVerdict._fields,
        verdicts,
        unique_fields=_UNIQUE_VERDICT_FIELDS,
        update_fields=[name for name in NewVerdict._fields if name not in _UNIQUE_VERDICT_FIELDS],
    )
    if effective_policy == "never":
        return
    stored_verdicts = [
        StoredVerdict(verdict_id, verdict.response_id, verdict.item_version_id, verdict.met)
        for verdict_id, verdict in zip(verdict_ids, verdicts, strict=True)
    ]
    set_effective_verdicts(stored_verdicts, only_unscored=effective_policy == "gaps")


@transaction.atomic
def set_effective_verdicts(verdicts: Sequence[StoredVerdict], *, only_unscored: bool = False) -> None:
    """Make `verdicts` effective. Of several for one response and item, the last scored one is used.

    An unscored verdict never replaces a scored effective verdict. With `only_unscored`, no verdict does.
    """
    unscored_first = sorted(verdicts, key=lambda verdict: verdict.met is not None)
    verdicts_by_key = {(verdict.response_id, verdict.item_version_id): verdict for verdict in unscored_first}
    conditional_keys = {key for key, verdict in verdicts_by_key.items() if only_unscored or verdict.met is None}
    if conditional_keys:
        response_ids = {response_id for response_id, _item_version_id in conditional_keys}
        scored_rows = EffectiveVerdict.objects.filter(response__in=response_ids, verdict__met__isnull=False)
        for key in conditional_keys.intersection(scored_rows.values_list(*_KEY_FIELDS)):
            del verdicts_by_key[key]
    rows = ((*key, verdict.id) for key, verdict in verdicts_by_key.items())
    _upsert_effective_verdicts(("verdict_id",), rows)


def store_reviewer_verdicts(consensus_by_key: Mapping[ResponseItemKey, Consensus]) -> None:
    """Store the reviewers' consensus on each response and item. Where `met` is None, the judge's verdict applies."""
    rows = ((*key, consensus.met, consensus.is_disputed) for key, consensus in consensus_by_key.items())
    _upsert_effective_verdicts(("reviewer_verdict", "disputed"), rows)


def _select_member_verdicts(member: Judge, member_index: int, combined_verdicts: ItemVerdictMap) -> ItemVerdictMap:
    """Return the verdicts of `member` in `combined_verdicts` that are new, or that score an unscored one."""
    member_verdicts = {}
    for key, combined_verdict in combined_verdicts.items():
        member_verdict = combined_verdict.members[member_index] if combined_verdict.members else None
        if member_verdict:
            member_verdicts[key] = member_verdict

    response_ids = {response_id for response_id, _item_version_id in member_verdicts}
    rows = member.verdicts.filter(response__in=response_ids).values_list("response", "item_version", "met")
    stored_met = {(response_id, item_version_id): met for response_id, item_version_id, met in rows}
    return {
        key: verdict
        for key, verdict in member_verdicts.items()
        if key not in stored_met or (stored_met[key] is None and verdict.met is not None)
    }


def _build_new_verdict(judge: Judge, key: ResponseItemKey, item_verdict: ItemVerdict) -> NewVerdict:
    response_id, item_version_id = key
    member_votes = {member.met for member in item_verdict.members if member and member.met is not None}
    return NewVerdict(
        response_id=response_id,
        item_version_id=item_version_id,
        judge_id=judge.id,
        met=item_verdict.met,
        p=item_verdict.p,
        reason=item_verdict.reason,
        quote=item_verdict.quote,
        extra={},
        cache_key=item_verdict.key,
        has_member_disagreement=len(member_votes) > 1,
    )


def _upsert_effective_verdicts(fields: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Set `fields` on effective verdicts. Each of `rows` is a response ID, an item version ID, and their values."""
    insert_rows(EffectiveVerdict, (*_KEY_FIELDS, *fields), rows, unique_fields=_KEY_FIELDS, update_fields=fields)
