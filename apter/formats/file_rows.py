"""Detecting a file's container format, and reading its rows."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO

from apter.errors import InvalidInputError
from apter.formats.json_rows import read_json_rows
from apter.formats.rows import MAX_UNPACKED_BYTES, MISSING_EXTRA_MESSAGE, NoteCallback, Row, convert_to_json_values
from apter.formats.table_rows import read_csv_table_rows, read_workbook_rows

_UTF8_BOM = b"\xef\xbb\xbf"
_GZIP_MAGIC = b"\x1f\x8b"
_PARQUET_MAGIC = b"PAR1"
_ZIP_MAGIC = b"PK\x03\x04"
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"

_COPY_CHUNK_BYTES = 1024**2
_PARQUET_BATCH_SIZE = 200


def read_file_rows(file: IO[bytes], name: str, add_note: NoteCallback) -> Iterator[Row]:
    """Yield the rows of `file`. Its first bytes decide the format, and the suffix of `name` separates JSON from CSV."""
    file.seek(0)
    first_bytes = file.read(4096).removeprefix(_UTF8_BOM).lstrip()
    file.seek(0)
    suffix = PurePath(name).suffix.lower()
    has_json_content = first_bytes[:1] in (b"", b"{", b"[") and suffix not in (".csv", ".tsv")

    if first_bytes.startswith(_GZIP_MAGIC):
        yield from _read_gzip_rows(file, name.removesuffix(".gz"), add_note)
    elif first_bytes.startswith(_PARQUET_MAGIC):
        yield from _read_parquet_rows(file)
    elif first_bytes.startswith(_ZIP_MAGIC):
        yield from read_workbook_rows(file, add_note)
    elif first_bytes.startswith(_OLE_MAGIC):
        raise InvalidInputError("The file is an old .xls workbook, or has a password. Save it as .xlsx, with none.")
    elif suffix in (".json", ".jsonl") or has_json_content:
        yield from read_json_rows(file, suffix)
    else:
        yield from read_csv_table_rows(file, add_note)


def _read_gzip_rows(file: IO[bytes], name: str, add_note: NoteCallback) -> Iterator[Row]:
    """Decompress `file` to a temporary file, because the readers need to seek, and yield the rows of that."""
    with gzip.open(file) as compressed_file, TemporaryFile() as unpacked_file:
        try:
            while (chunk := compressed_file.read(_COPY_CHUNK_BYTES)) and unpacked_file.tell() <= MAX_UNPACKED_BYTES:
                unpacked_file.write(chunk)
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidInputError(f"The file does not unpack: {error}") from None
        is_too_large = bool(chunk)
        unpacked_file.seek(0)
        is_nested_gzip = unpacked_file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
        if is_too_large or is_nested_gzip:
            raise InvalidInputError(
                f"The file unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB, or is compressed twice."
            )
        yield from read_file_rows(unpacked_file, name, add_note)


def _read_parquet_rows(file: IO[bytes]) -> Iterator[Row]:
    try:
        from pyarrow import ArrowException, parquet
    except ModuleNotFoundError:
        raise InvalidInputError(MISSING_EXTRA_MESSAGE) from None

    try:
        parquet_file = parquet.ParquetFile(file)
        row_groups = map(parquet_file.metadata.row_group, range(parquet_file.num_row_groups))
        if sum(row_group.total_byte_size for row_group in row_groups) > MAX_UNPACKED_BYTES:
            raise InvalidInputError(f"The file unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB.")
        rows = (row for batch in parquet_file.iter_batches(_PARQUET_BATCH_SIZE) for row in batch.to_pylist())
        for row_number, row in enumerate(rows, start=1):
            yield Row(f"Row {row_number}", convert_to_json_values(row))
    except (ArrowException, OSError) as error:
        raise InvalidInputError(f"The file is not readable parquet: {error}") from None
