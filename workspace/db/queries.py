"""Helpers for reading many rows quickly and consistently."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction
from django.db.models import JSONField, QuerySet
from django.db.models.expressions import RawSQL
from pydantic_core import from_json


def fetch_value_rows(rows: QuerySet[Any], *fields: str) -> list[Any]:
    """Return the values of `fields` as one list for each of `rows`.

    Equivalent to `values_list`, with a JSON parser that is several times as fast as Django's.
    """
    compiler = rows.values_list(*fields).query.get_compiler(connection=connection)
    value_rows = [list(row) for chunk in compiler.execute_sql() for row in chunk]
    if not value_rows:
        return []
    for index, (column, _, _) in enumerate(compiler.select):
        if isinstance(column.output_field, JSONField):
            for row in value_rows:
                if row[index]:
                    row[index] = from_json(row[index])
        else:
            for converter in connection.ops.get_db_converters(column):
                for row in value_rows:
                    row[index] = converter(row[index], column, connection)
    return value_rows


def build_id_subquery(ids: Iterable[int]) -> RawSQL:
    """Build a subquery that selects `ids`, for an `__in` lookup.

    All IDs travel in one parameter, because Django and the driver spend microseconds on each parameter.
    """
    joined_ids = ",".join(map(str, map(int, ids)))
    if connection.vendor == "sqlite":
        return RawSQL("SELECT value FROM json_each(%s)", [f"[{joined_ids}]"])
    return RawSQL("SELECT unnest(%s::bigint[])", [f"{{{joined_ids}}}"])


@contextmanager
def read_only_snapshot() -> Iterator[None]:
    """Make all reads in the block see the database as it was at the first read, without blocking writers."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        # transaction.atomic() would take the write lock, because the settings use IMMEDIATE transactions.
        connection.cursor().execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.cursor().execute("ROLLBACK")
    else:
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
