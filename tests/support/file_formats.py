"""Building files in memory, and reading and exporting cases, for the tests of file formats."""

import csv
import io

from openpyxl import Workbook

from apter.casefile import read_cases
from apter.cases import Case
from apter.formats.writing import EXPORT_FORMATS

CONVERSATION = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Yes?"},
    {"role": "user", "content": "Why?"},
]


def to_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def parse_cases(content, **options):
    """Return the cases in a file with the text or bytes `content`."""
    return list(read_cases(io.BytesIO(to_bytes(content)), **options))


def export_cases(format_name, *cases):
    """Return the content of a file with `cases` in the export format `format_name`."""
    case_data = (Case.model_validate(case).model_dump(exclude_none=True) for case in cases)
    file = io.BytesIO()
    EXPORT_FORMATS[format_name].write(case_data, file)
    return file.getvalue()


def build_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def build_xlsx(**rows_by_title):
    """Return the content of a workbook with one sheet for each keyword argument."""
    workbook = Workbook()
    workbook.remove(workbook.active)
    for title, rows in rows_by_title.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return save_workbook(workbook)


def save_workbook(workbook):
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()
