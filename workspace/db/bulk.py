"""Bulk inserts that bypass the ORM, which takes several times as long to build a row as the database to store it."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeAlias

from django.db import connection, models
from django.db.backends.utils import CursorWrapper
from django.db.models.fields import NOT_PROVIDED
from django.utils import timezone
from pydantic_core import to_json

from workspace.db.batches import iter_chunks

ROWS_PER_STATEMENT = 5_000
SQLITE_CONVERTED_FIELD_TYPES = (models.JSONField, models.DateTimeField, models.UUIDField)

ModelField: TypeAlias = "models.Field[Any, Any]"
ValueRow: TypeAlias = Sequence[Any]


@dataclass(frozen=True)
class _InsertStatement:
    """The parts of an INSERT statement that do not depend on the database vendor."""

    prefix: str
    """`INSERT INTO table (columns)`: the columns of `row_fields`, then those of `constants`."""
    suffix: str
    """The `ON CONFLICT` and `RETURNING` clauses."""
    row_fields: list[ModelField]
    """The fields for which each row has its own value."""
    constants: dict[ModelField, object]
    """The database values that all rows share."""


def insert_rows(
    model: type[models.Model],
    fields: Sequence[str],
    rows: Iterable[ValueRow],
    *,
    unique_fields: Sequence[str] = (),
    update_fields: Sequence[str] = (),
) -> list[int]:
    """Insert `rows`, whose values are in the order of `fields`, and return their IDs in the same order.

    Fields that are not listed take their defaults. If a stored row has the same `unique_fields`, only its
    `update_fields` are overwritten, and its ID is returned.
    """
    fields_by_name = {field.attname: field for field in model._meta.concrete_fields}
    row_fields = [fields_by_name[name] for name in fields]
    omitted_fields = [field for name, field in fields_by_name.items() if name not in fields and not field.primary_key]
    constants = {field: _get_constant_default(field) for field in omitted_fields if _has_constant_default(field)}
    generated_fields = [field for field in omitted_fields if field not in constants]
    if generated_fields:
        rows = _append_generated_defaults(rows, generated_fields)
        row_fields += generated_fields

    table = connection.ops.quote_name(model._meta.db_table)
    columns = _quote_names(str(field.column) for field in [*row_fields, *constants])
    statement = _InsertStatement(
        prefix=f"INSERT INTO {table} ({columns})",
        suffix=f"{_build_conflict_clause(unique_fields, update_fields)} RETURNING id",
        row_fields=row_fields,
        constants=constants,
    )
    ids: list[int] = []
    with connection.cursor() as cursor, connection.wrap_database_errors:
        for chunk in iter_chunks(rows, ROWS_PER_STATEMENT):
            if connection.vendor == "sqlite":
                ids += _insert_into_sqlite(statement, chunk)
            else:
                ids += _insert_into_postgresql(cursor, statement, chunk)
    return ids


def create_objects(objects: Sequence[models.Model]) -> None:
    """Insert unsaved `objects` of one model and set their IDs, as `bulk_create` does."""
    if not objects:
        return
    model = type(objects[0])
    field_names = [
        field.attname
        for field in model._meta.concrete_fields
        if not field.primary_key and not getattr(field, "auto_now_add", False)
    ]
    ids = insert_rows(model, field_names, map(attrgetter(*field_names), objects))
    database_alias = connection.alias
    for instance, row_id in zip(objects, ids, strict=True):
        instance.pk = row_id
        instance._state.adding = False
        instance._state.db = database_alias


def refresh_planner_statistics() -> None:
    """Run ANALYZE after a large write, so that later queries are not planned for nearly empty tables.

    Does nothing inside a transaction.
    """
    if connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA analysis_limit = 1000")
            cursor.execute("ANALYZE")
        else:
            cursor.execute("ANALYZE (SKIP_LOCKED)")


def _has_constant_default(field: ModelField) -> bool:
    return field.default in (NOT_PROVIDED, dict, list) or not callable(field.default)


def _get_constant_default(field: ModelField) -> object:
    """Return the database value that `field` takes in a row that omits it."""
    if isinstance(field, models.DateTimeField) and (field.auto_now_add or field.auto_now):
        return field.get_db_prep_save(timezone.now(), connection)
    return field.get_db_prep_save(field.get_default(), connection)


def _append_generated_defaults(rows: Iterable[ValueRow], fields: list[ModelField]) -> Iterator[ValueRow]:
    """Yield each of `rows`, extended by a new value from the callable default of each of `fields`."""
    default_iterators = [iter(field.default, None) for field in fields]
    for row, *defaults in zip(rows, *default_iterators, strict=False):
        yield (*row, *defaults)


def _quote_names(names: Iterable[str]) -> str:
    return ", ".join(map(connection.ops.quote_name, names))


def _build_conflict_clause(unique_fields: Sequence[str], update_fields: Sequence[str]) -> str:
    """Build the clause that overwrites `update_fields` of a row with the same `unique_fields`."""
    if not unique_fields:
        return ""
    # DO NOTHING would return no ID for an existing row, so with nothing to update the key is assigned to itself.
    columns = map(connection.ops.quote_name, update_fields or unique_fields)
    assignments = ", ".join(f"{column} = excluded.{column}" for column in columns)
    return f"ON CONFLICT ({_quote_names(unique_fields)}) DO UPDATE SET {assignments}"


def _insert_into_postgresql(cursor: CursorWrapper, statement: _InsertStatement, rows: list[ValueRow]) -> list[int]:
    """Insert `rows` as a single JSON parameter, so that no Python code runs for each cell, and return their IDs."""
    expressions = [_build_cell_expression(field, index) for index, field in enumerate(statement.row_fields)]
    expressions += [f"%s::{field.db_type(connection)}" for field in statement.constants]
    select = f"SELECT {', '.join(expressions)} FROM jsonb_array_elements(%s::jsonb) AS input_rows(cells)"
    parameters: list[Any] = [*statement.constants.values(), to_json(rows).decode()]
    cursor.execute(f"{statement.prefix} {select} {statement.suffix}", parameters)
    return [row_id for (row_id,) in cursor.fetchall()]


def _build_cell_expression(field: ModelField, index: int) -> str:
    """Build the PostgreSQL expression that reads `field` from element `index` of the JSON array `cells`."""
    if isinstance(field, models.JSONField):
        return f"NULLIF(cells->{index}, 'null')"
    # A cast to varchar(n) would truncate an overlong value silently, so the length is dropped from the type.
    column_type = str(field.db_type(connection)).partition("(")[0]
    return f"(cells->>{index})::{column_type}"


def _insert_into_sqlite(statement: _InsertStatement, rows: list[ValueRow]) -> list[int]:
    """Insert `rows` one at a time through the driver's own cursor, and return their IDs."""
    constant_values = list(statement.constants.values())
    placeholders = ", ".join("?" * (len(statement.row_fields) + len(constant_values)))
    sql = f"{statement.prefix} VALUES ({placeholders}) {statement.suffix}"
    converted_fields = [
        (index, field)
        for index, field in enumerate(statement.row_fields)
        if isinstance(field, SQLITE_CONVERTED_FIELD_TYPES)
    ]
    cursor = sqlite3.Cursor(connection.connection)
    ids = []
    for row in rows:
        values = [*row, *constant_values]
        for index, field in converted_fields:
            value = values[index]
            if value is None:
                continue
            if isinstance(field, models.JSONField):
                values[index] = to_json(value).decode()
            else:
                values[index] = field.get_db_prep_save(field.to_python(value), connection)
        [(row_id,)] = cursor.execute(sql, values).fetchall()
        ids.append(row_id)
    return ids
