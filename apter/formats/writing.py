"""Exporting cases in the formats that other tools read. Each case is given as the data of a case file's line."""

import json
from collections.abc import Callable, Iterable
from itertools import islice
from typing import IO, NamedTuple

from pydantic_core import to_json

from apter.errors import InvalidInputError
from apter.formats.converters import CRITERION_TAG, ID_TAG, RULE_TAG
from apter.formats.rows import MISSING_EXTRA_MESSAGE, Values
from apter.formats.table_export import write_cases_csv, write_cases_xlsx

_PARQUET_BATCH_SIZE = 2_000


class ExportFormat(NamedTuple):
    label: str
    suffix: str
    write: Callable[[Iterable[Values], IO[bytes]], None]


def write_json_lines(rows: Iterable[Values], file: IO[bytes]) -> None:
    file.writelines(to_json(row) + b"\n" for row in rows)


def write_healthbench(cases: Iterable[Values], file: IO[bytes]) -> None:
    """Write the `cases` that have a rubric to `file`, as HealthBench's JSON Lines."""
    write_json_lines((_build_healthbench_row(case) for case in cases if case.get("rubric")), file)


def write_verl_parquet(cases: Iterable[Values], file: IO[bytes]) -> None:
    """Write `cases` to `file` as a parquet data set for verl."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ModuleNotFoundError:
        raise InvalidInputError(MISSING_EXTRA_MESSAGE) from None

    string = pyarrow.string()
    item_type = pyarrow.struct({"criterion": string, "points": pyarrow.float64(), "tags": pyarrow.list_(string)})
    schema = pyarrow.schema(
        {
            "prompt": pyarrow.list_(pyarrow.struct({"role": string, "content": string})),
            "data_source": string,
            "ability": string,
            "reward_model": pyarrow.struct(
                {"style": string, "ground_truth": string, "rubrics": pyarrow.list_(item_type)}
            ),
            "extra_info": pyarrow.struct({"index": pyarrow.int64(), "split": string, "apter_query": string}),
        }
    )
    rows = (_build_verl_row(index, case) for index, case in enumerate(cases))
    with parquet.ParquetWriter(file, schema) as writer:
        while batch := list(islice(rows, _PARQUET_BATCH_SIZE)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))


def _build_healthbench_row(case: Values) -> Values:
    row = {
        "prompt_id": case["id"],
        "prompt": case["prompt"],
        "rubrics": _build_healthbench_items(case),
        "example_tags": case.get("example_tags", []),
        "ideal_completions_data": case.get("ideal_completions_data"),
    }
    optional_fields = {key: case[key] for key in ("canary", "reference", "split") if key in case}
    return row | optional_fields


def _build_verl_row(index: int, case: Values) -> Values:
    return {
        "prompt": case["prompt"],
        "data_source": str(case.get("data_source", "apter")),
        "ability": str(case.get("ability", "")),
        "reward_model": {
            "style": "rubric",
            "ground_truth": case.get("reference", ""),
            "rubrics": _build_healthbench_items(case),
        },
        "extra_info": {"index": index, "split": case.get("split", "train"), "apter_query": case["id"]},
    }


def _build_healthbench_items(case: Values) -> list[Values]:
    return [
        {"criterion": item["text"], "points": item.get("weight", 1), "tags": _build_item_tags(item)}
        for item in case.get("rubric", [])
    ]


def _build_item_tags(item: Values) -> list[str]:
    """Return the imported tags of `item`, followed by tags for its ID, criterion and rule, which have no field."""
    tags = list(map(str, item["tags"])) if isinstance(item.get("tags"), list) else []
    if item["id"]:
        tags.append(ID_TAG + item["id"])
    if item.get("criterion"):
        tags.append(CRITERION_TAG + item["criterion"])
    if item.get("rule"):
        tags.append(RULE_TAG + json.dumps(item["rule"]))
    return tags


EXPORT_FORMATS = {
    "cases": ExportFormat("Case file", "jsonl", write_json_lines),
    "xlsx": ExportFormat("Spreadsheet", "xlsx", write_cases_xlsx),
    "csv": ExportFormat("CSV", "csv", write_cases_csv),
    "healthbench": ExportFormat("HealthBench", "jsonl", write_healthbench),
    "verl": ExportFormat("verl parquet", "parquet", write_verl_parquet),
}
