"""Reading the rows of a Hugging Face data set, from the hub or from a directory."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from apter.errors import InvalidInputError
from apter.formats.rows import MISSING_EXTRA_MESSAGE, Row, convert_to_json_values

HUB_DATASET_PATTERN = re.compile(r"hf:([\w][\w.-]*(?:/[\w][\w.-]*)?)(?::([\w.-]+))?")

_SPLIT_PATTERN = re.compile("train|val|dev|test")
_SAVE_TO_DISK_FILES = ("dataset_dict.json", "state.json")


def read_dataset_rows(source: str) -> Iterator[Row]:
    """Yield the rows of all splits of `source`, which is a directory or `hf:NAME[:CONFIGURATION]`."""
    try:
        import datasets
    except ModuleNotFoundError:
        raise InvalidInputError(MISSING_EXTRA_MESSAGE) from None

    hub_match = HUB_DATASET_PATTERN.fullmatch(source)
    if hub_match and Path(hub_match[1]).exists():
        raise InvalidInputError(
            f"A local directory is also named {hub_match[1]}, and would be read instead of the data set."
        )
    try:
        if hub_match:
            name, configuration = hub_match.groups()
            dataset = datasets.load_dataset(name, configuration, streaming=True)
        elif any((Path(source) / file_name).exists() for file_name in _SAVE_TO_DISK_FILES):
            dataset = datasets.load_from_disk(source)
        else:
            dataset = datasets.load_dataset(source, streaming=True)
        rows_by_split = dataset if isinstance(dataset, dict) else {"": dataset}
        for split_name, rows in rows_by_split.items():
            yield from _read_split_rows(split_name, rows)
    except Exception as error:  # `datasets` lets the exceptions of all its back ends through.
        cause = " ".join(str(error).split())[:300]
        raise InvalidInputError(f"The data set {source} does not load: {cause}") from None


def _read_split_rows(split_name: str, rows: Iterable[dict[str, Any]]) -> Iterator[Row]:
    """Yield `rows`, with a default `split` value if `split_name` contains the name of a known split."""
    split_match = _SPLIT_PATTERN.search(split_name)
    defaults = {"split": split_match[0]} if split_match else {}
    location_prefix = f"Split {split_name}, row" if split_name else "Row"
    for row_number, row in enumerate(rows, start=1):
        yield Row(f"{location_prefix} {row_number}", defaults | convert_to_json_values(row))
