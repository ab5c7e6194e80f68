"""Reading and writing the cells of CSV and .xlsx files. Text is never converted to a number or run as a formula."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from decimal import Decimal
from itertools import islice
from typing import IO, Any

from apter.errors import InvalidInputError
from apter.text import replace_nul_characters

HEADER_SEARCH_ROWS = 30
MAX_COLUMNS = 1_000
MAX_CELL_LENGTH = 20_000_000
MAX_SHEET_ROWS = 1_048_576
NOT_UTF8_MESSAGE = 'The file is not UTF-8 text. Save it as "CSV UTF-8", as .xlsx, or as JSON in UTF-8.'

_DELIMITERS = ",;\t|"
_DELIMITER_SAMPLE_LENGTH = 1_000_000
_FORMULA_START_PATTERN = re.compile(r"'*[=+\-@\t\r]")
# "1,200" is 1200 with a thousands separator, and 1.2 with a decimal comma.
_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[-+−]?[1-9]\d*,\d{3}")
_FIXED_NUMBER_FORMAT_PATTERN = re.compile(r"(0+)(\.0+)?(%?)")

Table = list[list[str]]


@contextmanager
def open_as_text(file: IO[bytes]) -> Iterator[io.TextIOWrapper]:
    """Decode `file` as UTF-8 from its start, and leave it open on exit."""
    file.seek(0)
    text_file = io.TextIOWrapper(file, encoding="utf-8-sig")
    try:
        yield text_file
    except UnicodeDecodeError:
        raise InvalidInputError(NOT_UTF8_MESSAGE) from None
    finally:
        if not file.closed:
            text_file.detach()


def read_csv_rows(file: IO[bytes], score_header: Callable[[Table], Any], *, trim: bool = False) -> Iterator[list[str]]:
    """Yield the rows of the CSV `file`, using the delimiter for which `score_header` of the first rows is highest.

    Spaces after a delimiter are skipped if `trim` is set, or if the header has one after every delimiter.
    """
    csv.field_size_limit(MAX_CELL_LENGTH)
    with open_as_text(file) as text_file:
        sample = text_file.read(_DELIMITER_SAMPLE_LENGTH)
        text_file.seek(0)
        delimiter = max(_DELIMITERS, key=lambda candidate: score_header(_parse_first_rows(sample, candidate)))
        skip_spaces = trim or _has_padded_delimiters(sample, delimiter)
        reader = csv.reader(text_file, delimiter=delimiter, skipinitialspace=skip_spaces, strict=True)
        try:
            for row in reader:
                yield [_decode_csv_cell(cell) for cell in row]
        except csv.Error as error:
            raise InvalidInputError(
                f"The file is not valid CSV at line {reader.line_num} ({error}). "
                "Look for a quotation mark that is not closed."
            ) from None


def read_visible_sheets(file: IO[bytes], max_unpacked_bytes: int) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Yield the (title, rows) of each visible sheet in the .xlsx `file`."""
    from openpyxl import load_workbook  # Slow to import.

    with _translate_workbook_errors():
        unpacked_bytes = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        if unpacked_bytes > max_unpacked_bytes:
            raise InvalidInputError(f"The workbook unpacks to more than {max_unpacked_bytes >> 20:,} MB.")
        value_workbook = load_workbook(file, read_only=True, data_only=True)
        formula_workbook = load_workbook(file, read_only=True, data_only=False)
    for value_sheet, formula_sheet in zip(value_workbook.worksheets, formula_workbook.worksheets, strict=True):
        if value_sheet.sheet_state == "visible":
            yield value_sheet.title, _read_sheet_rows(value_sheet, formula_sheet)


def normalize_number(text: str, location: str) -> str:
    """Convert a Unicode minus sign or a decimal comma in `text` to Python's syntax. `location` prefixes the error."""
    number_text = text.strip()
    if _AMBIGUOUS_NUMBER_PATTERN.fullmatch(number_text):
        raise InvalidInputError(f"{location}: {number_text} can be read in two ways. Use a decimal point.")
    return number_text.replace("−", "-").replace(",", ".")


def write_csv(rows: Iterable[Sequence[Any]], file: IO[bytes]) -> None:
    """Write `rows` to `file` as CSV, with the byte order mark that Excel needs to recognize UTF-8."""
    text_file = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    csv.writer(text_file).writerows(map(_encode_csv_cell, row) for row in rows)
    text_file.detach()


def write_xlsx(rows: Iterable[Sequence[Any]], file: IO[bytes], title: str, widths: Sequence[int]) -> None:
    """Write `rows`, the first of which is the header, to `file` as a sheet named `title` with these column `widths`.

    Rows beyond `MAX_SHEET_ROWS` continue on further sheets.
    """
    from xlsxwriter import Workbook  # Slow to import.

    row_iterator = iter(rows)
    header = next(row_iterator)
    with Workbook(file, {"constant_memory": True, "use_zip64": True}) as workbook:
        cell_format = workbook.add_format({"text_wrap": True, "valign": "top"})
        header_format = workbook.add_format({"bold": True})

        def add_sheet() -> Any:
            sheet_count = len(workbook.worksheets())
            new_sheet = workbook.add_worksheet(f"{title} {sheet_count}" if sheet_count else title)
            new_sheet.freeze_panes(1, 0)
            for column_index, (heading, width) in enumerate(zip(header, widths, strict=True)):
                new_sheet.set_column(column_index, column_index, width, cell_format)
                new_sheet.write_string(0, column_index, heading, header_format)
            return new_sheet

        sheet = add_sheet()
        row_index = 1
        for row in row_iterator:
            if row_index == MAX_SHEET_ROWS:
                sheet = add_sheet()
                row_index = 1
            _write_sheet_row(sheet, row_index, row)
            row_index += 1


def _parse_first_rows(sample: str, delimiter: str) -> Table:
    reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    return list(islice(reader, HEADER_SEARCH_ROWS))


def _has_padded_delimiters(sample: str, delimiter: str) -> bool:
    """Return whether a space follows every `delimiter` in the first line of `sample` that has one."""
    header_line = next((line for line in sample.splitlines() if delimiter in line), "")
    delimiter_count = header_line.count(delimiter)
    return delimiter_count > 0 and header_line.count(f"{delimiter} ") == delimiter_count


def _encode_csv_cell(value: Any) -> Any:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula, and round floats to 15 digits."""
    if isinstance(value, str):
        return "'" + value if _FORMULA_START_PATTERN.match(value) else value
    return f"{value:.15g}" if isinstance(value, float) else value


def _decode_csv_cell(cell: str) -> str:
    """Remove the apostrophe that `_encode_csv_cell` adds, and replace NUL characters."""
    is_escaped_formula = cell[:1] == "'" and _FORMULA_START_PATTERN.match(cell[1:])
    return replace_nul_characters(cell[1:] if is_escaped_formula else cell)


def _write_sheet_row(sheet: Any, row_index: int, row: Sequence[Any]) -> None:
    for column_index, value in enumerate(row):
        if value in ("", None):
            continue
        if not isinstance(value, str):
            sheet.write_number(row_index, column_index, value)
        elif value.startswith("<r>") and value.endswith("</r>"):
            # XlsxWriter would emit this string unescaped, as rich text markup. Fragments are always escaped.
            sheet.write_rich_string(row_index, column_index, value[0], value[1], value[2:])
        else:
            sheet.write_string(row_index, column_index, value)


@contextmanager
def _translate_workbook_errors() -> Iterator[None]:
    """Convert the exceptions that openpyxl raises for a corrupt workbook to `InvalidInputError`."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InvalidInputError(f"The file is not a readable .xlsx workbook: {error}") from None


def _read_sheet_rows(value_sheet: Any, formula_sheet: Any) -> Iterator[list[str]]:
    """Yield the rows of `value_sheet` as text. `formula_sheet` is the same sheet, loaded with its formulas.

    A formula that was never calculated is returned as its source, so that it is not mistaken for an empty cell.
    """
    from openpyxl.utils.escape import unescape  # Slow to import.

    value_sheet.reset_dimensions()
    formula_sheet.reset_dimensions()
    # Parsed lazily: most sheets have no uncalculated formula.
    formula_rows = formula_sheet.iter_rows(values_only=True)
    next_formula_row_index = 0
    with _translate_workbook_errors():
        for row_index, row in enumerate(value_sheet.iter_rows()):
            cells = row[:MAX_COLUMNS]
            values = [_get_displayed_value(cell) for cell in cells]
            valueless_indexes = [index for index, cell in enumerate(cells) if _can_be_uncalculated_formula(cell)]
            if valueless_indexes:
                formula_row = next(islice(formula_rows, row_index - next_formula_row_index, None))
                next_formula_row_index = row_index + 1
                for index in valueless_indexes:
                    values[index] = formula_row[index]
            yield ["" if value is None else replace_nul_characters(unescape(str(value))) for value in values]


def _can_be_uncalculated_formula(cell: Any) -> bool:
    """Return whether `cell` is stored in the file with no value. openpyxl's filler for absent cells has no `row`."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "row")


def _get_displayed_value(cell: Any) -> Any:
    """Return the value of `cell` with its number format applied (007, 1.10, 50%), unless that would hide digits."""
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    if cell.data_type != "n" or value is None:
        return value
    format_match = _FIXED_NUMBER_FORMAT_PATTERN.fullmatch(cell.number_format)
    if not format_match:
        return value
    integer_part, fraction_part, percent_sign = format_match.groups(default="")
    number = Decimal(str(value)) * (100 if percent_sign else 1)
    width = len(integer_part + fraction_part)
    precision = len(fraction_part.removeprefix("."))
    formatted_number = f"{number:0{width}.{precision}f}"
    return formatted_number + percent_sign if Decimal(formatted_number) == number else value
