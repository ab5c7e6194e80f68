"""Builds the records of a case file from a project's current state.

Exports can have millions of verdicts, so this reads plain value rows and builds dicts, without model instances.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from annotation.models import Label
from annotation.selectors.defects import get_defects
from apter.cases import ANY_ERROR_ITEM
from judging.models import EffectiveVerdict, Response, Verdict
from rubrics.models import Item, Query, Rubric
from workspace.db.queries import build_id_subquery, fetch_value_rows
from workspace.models import Project

QUERY_BATCH_SIZE = 1_000
QUERY_FIELDS = ("id", "rubric", "extra", "key", "prompt", "reference", "split", "rubric__status", "rubric__findings")
RESPONSE_FIELDS = ("id", "query", "extra", "key", "model", "text", "rollout", "cut_off", "correct")
VERDICT_FIELDS = ("id", "response", "item_version", "judge", "extra", "met", "p", "reason", "quote")
LABEL_FIELDS = ("response", "item_version", "extra", "reviewer", "met", "reason", "defect", "stream", "inclusion")
ITEM_FIELDS = (
    *("item_version", "item_version__query", "item_version__key", "item_version__text", "item_version__rule"),
    *("extra", "weight", "criterion"),
)

JsonObject = dict[str, Any]
ItemRecords = defaultdict[int, dict[int, JsonObject]]
"""The records of items, by query ID and item version ID."""
VerdictRecords = defaultdict[int, list[JsonObject]]
"""The records of verdicts, by response ID."""


def iter_case_records(
    project: Project, queries: QuerySet[Query], hidden_response_ids: Collection[int] = ()
) -> Iterator[JsonObject]:
    """Yield a case record for each of `queries`, in order of ID. Those in `hidden_response_ids` have no verdicts."""
    ordered_ids = queries.order_by("id").values_list("id", flat=True)
    last_id = 0
    while query_ids := list(ordered_ids.filter(id__gt=last_id)[:QUERY_BATCH_SIZE]):
        yield from build_case_records(project, query_ids, hidden_response_ids)
        last_id = query_ids[-1]


def build_case_records(
    project: Project, query_ids: Sequence[int], hidden_response_ids: Collection[int]
) -> Iterator[JsonObject]:
    """Yield the case records of one batch of `query_ids`, with a fixed number of database queries."""
    id_subquery = build_id_subquery(query_ids)
    query_rows = fetch_value_rows(Query.objects.filter(id__in=id_subquery).order_by("id"), *QUERY_FIELDS)
    rubric_ids = [rubric_id for _, rubric_id, *_ in query_rows if rubric_id]
    rubric_items = _build_item_records(Item.objects.filter(rubric__in=build_id_subquery(rubric_ids)))
    response_rows = fetch_value_rows(Response.objects.filter(query__in=id_subquery).order_by("id"), *RESPONSE_FIELDS)
    visible_response_ids = {row[0] for row in response_rows}.difference(hidden_response_ids)
    checklist_ids = Rubric.objects.filter(query__in=id_subquery, number=None).values_list("id", flat=True)
    mode_items = _build_item_records(Item.objects.filter(rubric__in=list(checklist_ids)))

    item_keys = _get_item_keys(rubric_items) | _get_item_keys(mode_items)
    verdicts: VerdictRecords = defaultdict(list)
    _add_judge_verdicts(verdicts, project, visible_response_ids, item_keys)
    _add_labels(verdicts, visible_response_ids, item_keys)
    _add_defect_reports(verdicts, project, query_ids, rubric_items)
    if mode_items:
        _add_mode_reports(verdicts, project, query_ids, mode_items)
    responses = _build_response_records(response_rows, verdicts, visible_response_ids)

    for query_id, _, extra, key, prompt, reference, split, status, findings in query_rows:
        modes = _select_checked_modes(mode_items[query_id], responses[query_id]) if query_id in mode_items else []
        optional_fields = _omit_empty_values(
            reference=reference,
            status=status,
            findings=findings,
            rubric=list(rubric_items[query_id].values()),
            modes=modes,
            responses=responses[query_id],
        )
        yield {**extra, "id": key, "prompt": prompt, "split": split, **optional_fields}


def _omit_empty_values(**fields: Any) -> JsonObject:
    return {name: value for name, value in fields.items() if value}


def _build_item_records(items: QuerySet[Item]) -> ItemRecords:
    records: ItemRecords = defaultdict(dict)
    for item_version_id, query_id, key, text, rule, extra, weight, criterion in fetch_value_rows(items, *ITEM_FIELDS):
        optional_fields = _omit_empty_values(criterion=criterion, rule=rule)
        records[query_id][item_version_id] = {**extra, "id": key, "text": text, "weight": weight, **optional_fields}
    return records


def _get_item_keys(items: ItemRecords) -> dict[int, str]:
    """Return each item's ID in the case file, by its item version ID."""
    return {version_id: item["id"] for query_items in items.values() for version_id, item in query_items.items()}


def _build_response_records(
    response_rows: list[Any], verdicts: VerdictRecords, visible_response_ids: set[int]
) -> defaultdict[int, list[JsonObject]]:
    """Build the records of `response_rows`, by query ID."""
    records = defaultdict[int, list[JsonObject]](list)
    for response_id, query_id, extra, key, model, text, rollout, cut_off, correct in response_rows:
        visible_verdicts = verdicts[response_id] if response_id in visible_response_ids else []
        optional_fields = _omit_empty_values(model=model, rollout=rollout, cut_off=cut_off, verdicts=visible_verdicts)
        record = {**extra, "id": key, "text": text, **optional_fields}
        if correct is not None:
            record["correct"] = correct
        records[query_id].append(record)
    return records


def _select_checked_modes(mode_items: dict[int, JsonObject], responses: list[JsonObject]) -> list[JsonObject]:
    """Return those of one query's `mode_items` on which any of its `responses` has a verdict."""
    checked_keys = {verdict["item"] for response in responses for verdict in response.get("verdicts", [])}
    return [item for item in mode_items.values() if item["id"] in checked_keys]


def _add_judge_verdicts(
    verdicts: VerdictRecords, project: Project, response_ids: set[int], item_keys: dict[int, str]
) -> None:
    """Add the judges' verdicts on `response_ids` and on the items in `item_keys`.

    The effective verdict comes after those of other judges, so that an import makes it effective again.
    """
    judges = project.judges.in_bulk()
    id_subquery = build_id_subquery(response_ids)
    rows = fetch_value_rows(Verdict.objects.filter(response__in=id_subquery).order_by("id"), *VERDICT_FIELDS)
    judge_index = VERDICT_FIELDS.index("judge")
    if len({row[judge_index] for row in rows}) > 1:
        effective_ids = set(EffectiveVerdict.objects.filter(response__in=id_subquery).values_list("verdict", flat=True))
        rows.sort(key=lambda row: row[0] in effective_ids)
    for _, response_id, item_version_id, judge_id, extra, met, p, reason, quote in rows:
        if item_version_id not in item_keys:
            continue
        judge = judges[judge_id]
        record = {**extra, "item": item_keys[item_version_id], "judge": judge.name, "met": met}
        if reason:
            record["reason"] = reason
        if quote:
            record["quote"] = quote
        if (response_id, item_version_id) in judge.tuning_keys:
            record["tuned"] = True
        if p is not None:
            record["p"] = p
        verdicts[response_id].append(record)


def _add_labels(verdicts: VerdictRecords, response_ids: set[int], item_keys: dict[int, str]) -> None:
    """Add the reviewers' labels on `response_ids` and on the items in `item_keys`."""
    labels = Label.objects.filter(response__in=build_id_subquery(response_ids)).order_by("id")
    rows = fetch_value_rows(labels, *LABEL_FIELDS)
    for response_id, item_version_id, extra, reviewer, met, reason, defect, stream, inclusion in rows:
        if item_version_id in item_keys:
            optional_fields = _omit_empty_values(reason=reason, defect=defect, stream=stream, inclusion=inclusion)
            record = {**extra, "item": item_keys[item_version_id], "reviewer": reviewer, "met": met, **optional_fields}
            verdicts[response_id].append(record)


def _add_defect_reports(
    verdicts: VerdictRecords, project: Project, query_ids: Sequence[int], rubric_items: ItemRecords
) -> None:
    """Add the open defects of `query_ids` as unscored verdicts. A defect of a whole rubric names its first item."""
    open_defects = get_defects(project).filter(
        hold__query__in=build_id_subquery(query_ids), hold__released=False, is_still_present=True
    )
    for defect in open_defects:
        items = rubric_items[defect.hold.query_id]
        item = items[defect.hold.item_version_id or next(iter(items))]
        stream = "audit" if defect.blind else ""
        optional_fields = _omit_empty_values(defect=defect.level.value, reason=defect.hold.note, stream=stream)
        record = {"item": item["id"], "reviewer": defect.reviewer, "met": None, **optional_fields}
        verdicts[defect.response_id].append(record)


def _add_mode_reports(
    verdicts: VerdictRecords, project: Project, query_ids: Sequence[int], mode_items: ItemRecords
) -> None:
    """Add the open mode reports of `query_ids` as unscored verdicts. One with no mode names `ANY_ERROR_ITEM`."""
    open_reports = project.mode_reports.filter(is_open=True, response__query__in=build_id_subquery(query_ids))
    for report in open_reports.select_related("response"):
        keys_by_mode = {item["criterion"]: item["id"] for item in mode_items[report.response.query_id].values()}
        record = {
            "item": keys_by_mode[report.mode or ANY_ERROR_ITEM.criterion],
            "reviewer": report.reviewer,
            "met": None,
            "reason": report.note,
            "defect": "criterion" if report.mode else "rubric",
        }
        verdicts[report.response_id].append(record)
