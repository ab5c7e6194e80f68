"""Writes and reads the zip file of an archive: a manifest, one JSON Lines file for each table, and stored files."""

import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader, RawIOBase
from typing import IO, Any, cast

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DataError, IntegrityError
from django.db.models import Model, QuerySet
from pydantic import BaseModel
from pydantic_core import from_json, to_json

from apter.errors import InvalidInputError
from exchange.archives.migration_history import FORMAT_1_MIGRATIONS, MigrationKey, get_latest_migrations
from exchange.archives.table_upgrade import TableUpgrade
from exchange.archives.upgrades import build_archive_upgrade
from workspace.db.queries import fetch_value_rows

FORMAT_VERSION = 2
"""The version of the zip file's layout. A change to the models needs only a migration, not a new version."""
MANIFEST_NAME = "apter.json"
ROW_BATCH_SIZE = 2_000
MAX_ROW_BYTES = 200 * 1024**2
MAX_ERROR_LENGTH = 200
READ_CHUNK_BYTES = 1024**2
STORED_FILE_PREFIX = "files/"
DAMAGED_ARCHIVE_ERRORS = (
    # From the zip file. An encrypted entry or an unknown compression method raises a RuntimeError.
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    # From a value of the wrong type or range.
    *(AttributeError, LookupError, OverflowError, TypeError, ValidationError, ValueError),
    # From the database.
    *(DataError, IntegrityError),
)


class Manifest(BaseModel):
    format: int = FORMAT_VERSION
    kind: str
    migrations: tuple[MigrationKey, ...] = FORMAT_1_MIGRATIONS
    """The last migration of each app, in the release that wrote the archive."""
    columns: dict[str, list[str]] = {}
    """The column names of each table, by its lower-case `app_label.model`. The first column is `id`."""


class ArchiveWriter:
    def __init__(self, zip_file: zipfile.ZipFile, kind: str) -> None:
        self._zip_file = zip_file
        self.manifest = Manifest(kind=kind, migrations=tuple(get_latest_migrations()))

    def write_table(self, rows: QuerySet[Any], omitted_columns: Collection[str] = ()) -> None:
        """Write `rows` in order of ID, as one JSON array a line."""
        label = rows.model._meta.label_lower
        columns = [column for column in get_column_names(rows.model) if column not in omitted_columns]
        self.manifest.columns[label] = columns
        last_id = 0
        with self._zip_file.open(_get_table_path(label), "w", force_zip64=True) as file:
            while batch := fetch_value_rows(rows.filter(id__gt=last_id).order_by("id")[:ROW_BATCH_SIZE], *columns):
                file.write(b"".join(to_json(row) + b"\n" for row in batch))
                last_id = batch[-1][0]

    def write_stored_file(self, name: str) -> bool:
        """Copy the file `name` from the site's storage, and return whether it exists."""
        if not default_storage.exists(name):
            return False
        # A new ZipInfo is not compressed. Most stored files are model weights, which do not compress.
        entry = zipfile.ZipInfo(STORED_FILE_PREFIX + name)
        with default_storage.open(name) as source, self._zip_file.open(entry, "w", force_zip64=True) as destination:
            shutil.copyfileobj(source, destination)
        return True


class ArchiveReader:
    """Reads the tables of `models` as the current release names and stores them, whichever release wrote them.

    It refuses an archive that has any other table or an unknown column, since their contents would be lost.
    """

    def __init__(self, zip_file: zipfile.ZipFile, manifest: Manifest, models: Iterable[type[Model]]) -> None:
        self._zip_file = zip_file
        self._archived_columns = manifest.columns
        upgrade = build_archive_upgrade(manifest.migrations)
        self._validate_archived_tables(upgrade.archived_tables)
        self._tables = {
            label: table for label, table in upgrade.tables.items() if table.archived_label in manifest.columns
        }
        unexpected_labels = self._tables.keys() - {model._meta.label_lower for model in models}
        if unexpected_labels:
            raise InvalidInputError(
                f"The archive has the table {min(unexpected_labels)}, which a {manifest.kind} archive cannot have."
            )

    def get_columns(self, model: type[Model]) -> list[str]:
        """Return the column names for the rows that `read_rows` yields."""
        table = self._tables.get(model._meta.label_lower)
        return table.get_columns(self._archived_columns[table.archived_label]) if table else ["id"]

    def read_rows(self, model: type[Model]) -> Iterator[list[Any]]:
        """Yield the archive's rows of `model` in order of ID. A table that the archive lacks has none."""
        table = self._tables.get(model._meta.label_lower)
        if table is None:
            return
        archived_rows = self._read_archived_rows(table.archived_label)
        yield from table.upgrade_rows(self._archived_columns[table.archived_label], archived_rows)

    def read_records(self, model: type[Model]) -> Iterator[dict[str, Any]]:
        """Yield the archive's rows of `model` as dicts by column name."""
        columns = self.get_columns(model)
        for row in self.read_rows(model):
            yield dict(zip(columns, row, strict=True))

    def validate_stored_files(self) -> None:
        """Raise if a stored file of the archive is damaged. Call it before the first `extract_stored_file`.

        A rollback does not undo an extraction, which may also overwrite an intact file of the same name.
        """
        for path in self._zip_file.namelist():
            if path.startswith(STORED_FILE_PREFIX):
                with self._zip_file.open(path) as file:
                    # `zipfile` compares the checksum at the end of the entry.
                    while file.read(READ_CHUNK_BYTES):
                        pass

    def extract_stored_file(self, name: str, new_name: str) -> bool:
        """Copy the file `name` to the site's storage as `new_name`, and return whether the archive has it."""
        path = STORED_FILE_PREFIX + name
        if path not in self._zip_file.namelist():
            return False
        default_storage.delete(new_name)
        with self._zip_file.open(path) as source:
            default_storage.save(new_name, File(source))
        return True

    def _read_archived_rows(self, archived_label: str) -> Iterator[list[Any]]:
        """Yield the rows of a table as they were written. Each must have one value for each column of the manifest."""
        column_count = len(self._archived_columns[archived_label])
        with self._zip_file.open(_get_table_path(archived_label)) as file:
            read_line = partial(BufferedReader(cast(RawIOBase, file)).readline, MAX_ROW_BYTES)
            for row in map(from_json, iter(read_line, b"")):
                if len(row) != column_count:
                    raise InvalidInputError(
                        f"The archive is damaged: a row of {archived_label} has {len(row)} values "
                        f"for {column_count} columns."
                    )
                yield row

    def _validate_archived_tables(self, known_tables: dict[str, TableUpgrade]) -> None:
        """Raise unless every table and column of the archive is in `known_tables` and in the manifest."""
        for label, columns in self._archived_columns.items():
            if label not in known_tables:
                raise InvalidInputError(f"The archive has the table {label}, which this version of APTER lacks.")
            unknown_columns = set(columns) - known_tables[label].archived_columns
            if unknown_columns:
                raise InvalidInputError(
                    f"The archive has the column {label}.{min(unknown_columns)}, which this version of APTER lacks."
                )
        listed_paths = {_get_table_path(label) for label in self._archived_columns}
        for path in self._zip_file.namelist():
            if path.startswith("tables/") and path.endswith(".jsonl") and path not in listed_paths:
                raise InvalidInputError(f"The archive has the file {path}, which its manifest does not list.")


@contextmanager
def open_archive_writer(file: IO[bytes], kind: str) -> Iterator[ArchiveWriter]:
    """Write an archive of `kind` to `file`. The manifest comes last, so an interrupted archive cannot be read."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_file:
        writer = ArchiveWriter(zip_file, kind)
        yield writer
        zip_file.writestr(MANIFEST_NAME, writer.manifest.model_dump_json())


@contextmanager
def open_archive_reader(file: IO[bytes], kind: str, models: Iterable[type[Model]]) -> Iterator[ArchiveReader]:
    """Open `file` as an archive of `kind` with the tables of `models`.

    An error that damaged contents cause, also inside the `with` block, becomes an `InvalidInputError`.
    """
    try:
        with zipfile.ZipFile(file) as zip_file:
            manifest = Manifest.model_validate_json(zip_file.read(MANIFEST_NAME))
            if manifest.kind != kind:
                raise InvalidInputError(f"This is a {manifest.kind} archive, not a {kind} archive.")
            if manifest.format > FORMAT_VERSION:
                raise InvalidInputError(
                    f"The archive has format {manifest.format}, from a later version of APTER. "
                    "Upgrade this installation first."
                )
            yield ArchiveReader(zip_file, manifest, models)
    except DAMAGED_ARCHIVE_ERRORS as error:
        raise InvalidInputError(f"The file is not a complete {kind} archive: {str(error)[:MAX_ERROR_LENGTH]}") from None


def is_archive(file: IO[bytes]) -> bool:
    return zipfile.is_zipfile(file) and MANIFEST_NAME in zipfile.ZipFile(file).namelist()


def get_column_names(model: type[Model]) -> list[str]:
    """Return the names of the columns of `model`, with `id` first."""
    return ["id", *(field.attname for field in model._meta.concrete_fields if field.attname != "id")]


def _get_table_path(label: str) -> str:
    return f"tables/{label}.jsonl"
