"""Reading and writing the case file: JSON Lines, with one case on each line."""

import json
from collections.abc import Iterator
from io import BytesIO
from typing import IO

from apter.cases import Case
from apter.formats.columns import Columns
from apter.formats.reading import CaseReader


def read_cases(file: IO[bytes], columns: Columns | None = None) -> Iterator[Case]:
    """Yield each case in `file` once. The file can have any supported format, and `columns` maps a table's headings.

    Raise `InvalidInputError`, with the row number, at the first invalid row.
    """
    seekable_file = file if file.seekable() else BytesIO(file.read())
    file_name = str(getattr(file, "name", ""))
    reader = CaseReader(seekable_file, file_name, columns, strict=True)
    return (case for _, case in reader.iter_cases())


def serialize_case(case: Case) -> str:
    """Serialize `case` as one line of a case file, omitting the fields that have their default values."""
    return json.dumps(case.model_dump(exclude_defaults=True), ensure_ascii=False) + "\n"
