"""Reads and writes case files."""

import json
from collections.abc import Iterable
from pathlib import Path

from apter.casefile import read_cases, serialize_case
from apter.cases import Case


def read_case_file(path: Path) -> list[Case]:
    """Read the cases in `path`, which may have any format that imports."""
    with path.open("rb") as file:
        return list(read_cases(file))


def write_case_file(path: Path, cases: Iterable[Case]) -> Path:
    path.write_text("".join(map(serialize_case, cases)), encoding="utf-8")
    return path


def write_jsonl(path: Path, rows: Iterable[dict]) -> Path:
    """Write `rows` to `path` one at a time, without validating them, and return `path`."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path
